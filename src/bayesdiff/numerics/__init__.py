"""Arrays and callables in, numbers out."""
