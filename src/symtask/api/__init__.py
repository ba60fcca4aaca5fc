"""What Python users call: `search` and its options, results and estimators."""
