"""Finds submissions that share more than chance explains. It informs a person, and changes no grade."""
