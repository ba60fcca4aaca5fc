"""What tasks take from each other's formulas."""
