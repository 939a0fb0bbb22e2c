"""Showing that a traced program's prior integrates to 1, or by how much it falls short."""
