"""From a task's shortlist to its front and its chosen formula."""
