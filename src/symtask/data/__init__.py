"""From users' files and tables to numeric data sets."""
