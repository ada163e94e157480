"""The three kinds of error, by who has to act: the instructor, the student or the maintainer."""


class CourseError(Exception):
    """The call or the course folder is wrong. The message gives the cause and the next step."""


class Refused(Exception):
    """A submission can't be graded. The message tells the student what to do."""


class GraderError(Exception):
    """The engine or a suite failed. Never the student's fault, and never a score."""
