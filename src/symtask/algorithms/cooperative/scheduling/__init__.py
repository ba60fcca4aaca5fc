"""Shares out the work of each epoch, and gathers the findings."""
