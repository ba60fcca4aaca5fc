"""The default search: sums of terms, auxiliary targets, transfer between tasks and shared laws."""
