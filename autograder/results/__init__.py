"""Students, marks, holds and lateness, and the grades that follow from them."""
