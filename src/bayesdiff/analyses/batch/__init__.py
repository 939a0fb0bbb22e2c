"""Many comparisons of one table."""
