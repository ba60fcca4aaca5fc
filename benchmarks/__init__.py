"""Measurements of symtask and its peers. Run each as `python -m benchmarks.NAME`."""
