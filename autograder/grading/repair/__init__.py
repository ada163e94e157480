"""Finds an answer's mistakes by mending them with a right answer's statements. Start with `mistakes.py`."""
