"""Do latte orders cost more in the test shop? Four models of 14 days a shop (fictional data)."""

from pathlib import Path

import bayesdiff as bd

latte = bd.read_table(Path(__file__).with_name("latte.csv"))
test, control = latte["test"], latte["control"]

fits = {
    "weak": bd.two_groups(test, control, family="student_t", rng=1),
    "informative": bd.two_groups(test, control, family="student_t", expected_diff=50, rng=1),
    "truncated": bd.two_groups(test, control, family="student_t", lower=0, rng=1),
    "gamma_shape_rate": bd.two_groups(test, control, family="gamma_shape_rate", rng=1),
}
print(fits["weak"], bd.compare(fits).round(2).to_string(), sep="\n\n")
