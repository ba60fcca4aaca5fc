"""The experiments of the two papers, and what our runs say about their claims."""
