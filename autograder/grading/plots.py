"""A student's figure as a suite reads it: plain data."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, PlainValidator, TypeAdapter


def _numbers(columns: int | None) -> PlainValidator:
    def validate(value: Any) -> NDArray[np.float64]:
        if not isinstance(value, np.ndarray) or (columns and value.shape[1:] != (columns,)):
            raise ValueError("not the numbers of a plot")
        return value.astype(np.float64)

    return PlainValidator(validate)


class Points(BaseModel):
    """One line, or one call of `scatter`."""

    label: str
    xy: Annotated[Any, _numbers(2)]

    @property
    def x(self) -> Any:
        """The points' horizontal positions."""
        return self.xy[:, 0]

    @property
    def y(self) -> Any:
        """The points' vertical positions."""
        return self.xy[:, 1]


class Plot(BaseModel):
    """One pair of axes, and what is drawn on it."""

    title: str
    xlabel: str
    ylabel: str
    xscale: str
    yscale: str
    xticks: list[str]
    yticks: list[str]
    legend: list[str]
    lines: list[Points]
    scatters: list[Points]
    bars: Annotated[Any, _numbers(4)]  # a row for each: left, bottom, width and height
    images: list[Annotated[Any, _numbers(None)]]

    @property
    def heights(self) -> Any:
        """The heights of the bars, from left to right."""
        return self.bars[np.argsort(self.bars[:, 0], kind="stable"), 3]

    def __repr__(self) -> str:
        counts = {"lines": self.lines, "scatters": self.scatters, "bars": self.bars, "images": self.images}
        drawn = ", ".join(f"{name}: {len(parts)}" for name, parts in counts.items() if len(parts))
        return f"<plot with {drawn or 'nothing drawn'}>"


PLOTS = TypeAdapter(list[Plot])
