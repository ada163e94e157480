"""Reads and grades submissions to an adopted lab, whose checks are the test cells of its masters."""
