"""Reasoning about expressions: simplifying, differentiating and proving."""
