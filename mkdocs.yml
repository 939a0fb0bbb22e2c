site_name: bayesdiff
theme: readthedocs
exclude_docs: "*.py"
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 2
            inherited_members: true
            show_bases: false
            show_source: false
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
nav:
  - Choosing a test: index.md
  - Worked examples: examples.md
  - Real studies: studies.md
  - Models and priors: models.md
  - Can I trust this result?: evidence.md
  - Your own Stan programs: programs.md
  - Batches and study planning: many.md
  - Plots and the report: plots.md
  - Files: files.md
  - Methods: methods.md
  - Glossary: glossary.md
  - Engines: engines.md
  - From R, JASP or PyMC: coming-from.md
  - Options, commands and limits: reference.md
  - API reference: api.md
  - Benchmarks: benchmarks.md
  - Working on bayesdiff: contributing.md
