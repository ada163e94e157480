"""Reads a master notebook, makes its blanks, and remembers each version that was handed out."""
