"""Formulas as data: build, evaluate, differentiate, bound, simplify, parse and print them."""
