"""Class downloads, Canvas, Moodle, GitHub, Classroom 50, Gradescope and nbgrader's gradebook."""
