"""The command line: it reads arguments and files, calls the public API and prints."""
