"""Read and write users' files."""
