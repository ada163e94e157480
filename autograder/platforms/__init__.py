"""GitHub, Classroom 50 and Gradescope."""
