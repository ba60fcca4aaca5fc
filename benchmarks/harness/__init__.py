"""What the benchmarks share: trials, simulated problems and the peers."""
