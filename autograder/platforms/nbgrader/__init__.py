"""nbgrader's gradebook as a mirror of the marks, and its formgrader."""
