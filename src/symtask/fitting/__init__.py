"""Fitting the constants of a formula, and measuring what the formula is worth."""
