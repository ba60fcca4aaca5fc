"""The forms that people know by name."""
