"""The CPU back end: a shared library that works on the NumPy arrays themselves."""
