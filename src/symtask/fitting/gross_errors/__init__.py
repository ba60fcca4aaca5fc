"""Which rows are typos, and which are real extremes."""
