"""Plainer constants: snapped, rounded or shrunk."""
