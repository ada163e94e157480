"""Releases notebook labs and grades them."""
