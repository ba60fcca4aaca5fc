"""The best constants of a given form, with no starting values."""
