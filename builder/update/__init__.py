"""Following a vendor: what is newer, what it changes, and moving a recipe to it."""
