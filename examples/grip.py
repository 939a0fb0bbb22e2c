"""Does a horror film change grip strength? A paired test on 30 people (fictional data)."""

from pathlib import Path

import bayesdiff as bd

grip = bd.read_table(Path(__file__).with_name("grip.csv"))

# The default is the JZS test that JASP reports.
result = bd.ttest_paired(grip["after"], grip["before"], rng=1)
print(result, bd.sensitivity(result), sep="\n\n")

# The PyMC tutorial that this follows puts a half-normal prior on sigma.
tutorial = bd.ttest_paired(grip["after"], grip["before"], sigma_prior="half_normal", rng=1)
print(f"\nWith a half-normal prior on sigma, {tutorial.bayes_factor}")
