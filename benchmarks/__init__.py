"""Times grading against nbgrader and Otter. docs/performance.md has the method and the figures."""
