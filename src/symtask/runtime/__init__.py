"""Runs any algorithm's epochs, on threads or a cluster, with checkpoints."""
