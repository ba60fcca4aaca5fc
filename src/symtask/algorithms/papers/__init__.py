"""The tree GP methods of Dulava (2024) and Kattan et al. (2020), with their baselines."""
