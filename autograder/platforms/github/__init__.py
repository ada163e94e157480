"""Students' repositories on GitHub: collecting their work, and returning feedback."""
