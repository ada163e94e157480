"""The passes that nbgrader_config.py puts in place of nbgrader's own."""

from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader.preprocessors import NbGraderPreprocessor

from autograder.master.versions import solution_version, student_version

Resources = dict[str, Any]


class BlankSolutions(NbGraderPreprocessor):
    """Replaces ClearSolutions and ClearMarkScheme, which wipe a whole answer and miss mistyped markers."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        """Return the students' version of a master."""
        return nbformat.from_dict(student_version(resources["nbgrader"]["assignment"], nb)), resources


class RemoveMarkers(NbGraderPreprocessor):
    """The pass that makes the solutions' notebook."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        """Return a master with its solutions, and without its markers."""
        return nbformat.from_dict(solution_version(resources["nbgrader"]["assignment"], nb)), resources
