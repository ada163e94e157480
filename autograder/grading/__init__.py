"""Runs hidden suites against answers and scores them."""
