"""Survey, plan, trials."""
