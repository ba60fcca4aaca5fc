"""The searches. Each one cuts its work into jobs for the run loop."""
