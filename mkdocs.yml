site_name: bayesdiff
theme: readthedocs
exclude_docs: "*.py"
nav:
  - Choosing a test: index.md
  - Worked examples: examples.md
  - Models and priors: models.md
  - The evidence and its checks: evidence.md
  - Your own Stan programs: programs.md
  - Batches and study planning: many.md
  - Plots and the report: plots.md
  - Files: files.md
  - Engines: engines.md
  - From R, JASP or PyMC: coming-from.md
  - API and commands: reference.md
  - Benchmarks: benchmarks.md
  - Working on bayesdiff: contributing.md
