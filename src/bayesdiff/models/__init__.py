"""What is fitted: a study, and for each family its words, its Stan program and any closed form."""
