"""The web application in which staff mark answers: `autograder mark`."""
