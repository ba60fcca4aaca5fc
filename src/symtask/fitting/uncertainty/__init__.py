"""How well a finished fit is known, and what it says of new groups."""
