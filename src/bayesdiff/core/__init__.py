"""Plain values and plumbing: errors, priors, samples, hypotheses and evidence."""
