"""One file for each Stan program: its data, its null and its quantities."""
