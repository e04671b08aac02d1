"""A package, whose functions have it as their library."""
