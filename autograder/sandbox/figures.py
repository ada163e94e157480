"""Reads a Matplotlib figure as plain data, in the worker."""

from typing import Any

import numpy as np


def plots_in(value: Any) -> list[dict[str, Any]]:
    """Describe each pair of axes of a figure, or of what a plotting call returned, but no colour bar."""
    from matplotlib.axes import Axes
    from matplotlib.figure import FigureBase

    items = list(np.ravel(value)) if isinstance(value, np.ndarray) else value
    items = items if isinstance(items, list | tuple) else [value]
    found: dict[Any, None] = {}
    for item in items:
        # A line has `axes`, and the displays of seaborn and scikit-learn have a figure.
        owners = [item, *(getattr(item, name, None) for name in ("axes", "figure", "figure_"))]
        owner: Any = next((owner for owner in owners if isinstance(owner, Axes | FigureBase)), None)
        if owner is None:
            raise TypeError(f"expected a Matplotlib figure or its axes, and got {type(value).__name__}")
        found |= dict.fromkeys(owner.axes if isinstance(owner.axes, list) else [owner])
    return [_plot(axes) for axes in found if axes.get_label() != "<colorbar>"]


def _plot(axes: Any) -> dict[str, Any]:
    from matplotlib.collections import PathCollection, QuadMesh
    from matplotlib.patches import Rectangle

    legend = axes.get_legend() or next(iter(axes.figure.legends), None)
    titles = [axes.get_title(place) for place in ("center", "left", "right")]
    scatters = [part for part in axes.collections if isinstance(part, PathCollection)]
    grids = [*axes.images, *(part for part in axes.collections if isinstance(part, QuadMesh))]
    bars = [patch for patch in axes.patches if isinstance(patch, Rectangle)]
    return {
        "title": next(filter(None, titles), axes.figure.get_suptitle()),
        "xlabel": axes.get_xlabel(),
        "ylabel": axes.get_ylabel(),
        "xscale": axes.get_xscale(),
        "yscale": axes.get_yscale(),
        "xticks": [label.get_text() for label in axes.get_xticklabels()],
        "yticks": [label.get_text() for label in axes.get_yticklabels()],
        "legend": [text.get_text() for text in legend.get_texts()] if legend else [],
        "lines": [_points(line, line.get_xydata()) for line in axes.lines],
        "scatters": [_points(part, part.get_offsets()) for part in scatters],
        "bars": _numbers([[*bar.get_xy(), bar.get_width(), bar.get_height()] for bar in bars]).reshape(-1, 4),
        "images": [_numbers(grid.get_array()) for grid in grids],
    }


def _points(artist: Any, pairs: Any) -> dict[str, Any]:
    label = str(artist.get_label())
    # Matplotlib gives an unlabelled artist a name that starts with an underscore.
    return {"label": "" if label.startswith("_") else label, "xy": _numbers(pairs).reshape(-1, 2)}


def _numbers(values: Any) -> Any:
    return np.ma.filled(np.ma.asarray(values, np.float64), np.nan)
