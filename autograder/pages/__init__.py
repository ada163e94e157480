"""Feedback and the class report, and the one renderer of what students and markers write."""
