"""From what a student handed in to the programs that the grader runs."""
