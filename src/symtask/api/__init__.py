"""What Python users call: options, the run loop, results and estimators."""
