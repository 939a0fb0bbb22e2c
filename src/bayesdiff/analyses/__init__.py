"""Loops over the core: many priors, many looks, many models, many comparisons."""
