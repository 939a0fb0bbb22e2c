"""Files in, samples out. No statistics, and no guess where a file could mean two things."""
