"""Shared laws, given forms and their intervals."""
