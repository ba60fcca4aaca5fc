"""Multitask symbolic regression and classification."""
