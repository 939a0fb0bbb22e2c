"""Following a program with its data known and its parameters unknown, to what reaches `target`."""
