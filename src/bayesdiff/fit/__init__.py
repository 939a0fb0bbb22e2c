"""Sample, check, bridge and retry: once, for our programs and for users'."""
