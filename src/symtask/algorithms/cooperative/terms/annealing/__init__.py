"""The compiled inner loop of the term search."""
