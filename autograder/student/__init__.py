"""The visible checks, as they run on a student's computer and in their repository.

Students are handed a copy of this package, so it needs only the standard library, IPython and intake.
"""
