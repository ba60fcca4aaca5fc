"""How good the default search's formulas are."""
