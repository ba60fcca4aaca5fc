"""The compiled inner loop of the law search."""
