"""The result, and what is derived from it: summaries, LOO, decisions, wording and export."""
