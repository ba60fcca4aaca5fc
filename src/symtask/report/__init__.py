"""Plots and the HTML page of a result."""
