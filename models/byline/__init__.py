"""Label authors from their posts, in two bytes of state each."""
