"""From users' tables to the numeric tasks that algorithms search."""
