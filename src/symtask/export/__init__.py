"""Formulas in other languages: SymPy, LaTeX, Python, C and spreadsheets."""
