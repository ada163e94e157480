"""Confined workers that run answers, and the plain data that crosses to them."""
