"""Each task's own search, for a sum of terms in several views of its target."""
