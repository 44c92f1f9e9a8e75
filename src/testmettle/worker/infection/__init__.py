"""Finds the tests in which a mutated expression ever takes another value. No other test can catch the mutation."""
