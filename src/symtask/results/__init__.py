"""What a search found: formulas, laws, their predictions, and the model file."""
