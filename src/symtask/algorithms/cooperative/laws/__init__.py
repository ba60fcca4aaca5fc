"""Shared laws: one form for a family of tasks, with constants that are common or per task."""
