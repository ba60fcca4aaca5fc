"""What people read of a result: summaries, plots, the report and exported code."""
