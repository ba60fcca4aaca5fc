"""Random changes to expressions, for sums and laws alike."""
