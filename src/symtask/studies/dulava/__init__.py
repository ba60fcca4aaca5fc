"""The experiments of Dulava (2024), Multitasking in Symbolic Regression."""
