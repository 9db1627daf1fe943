"""Compilers, the cache of what they build, and the check that they work."""
