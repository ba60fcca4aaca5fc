"""From a user's task to the `Dataset`s that a search reads."""
