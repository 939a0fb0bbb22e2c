"""Reading users' Stan programs: restoring their constants, and checking their priors."""
