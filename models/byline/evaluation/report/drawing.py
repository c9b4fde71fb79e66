"""The look that every figure shares."""

import io
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, INK, GREY, GREEN = "#1f62c4", "#d9730d", "#1d2330", "#7a8394", "#14866d"
_STYLE: Any = {
    "svg.fonttype": "none",  # the reader's browser sets the text
    "svg.hashsalt": "byline",  # the same data gives the same bytes
    "text.parse_math": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8ebf0",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.handlelength": 1.6,
    "legend.columnspacing": 1.2,
    "lines.markersize": 4,
}
_Arguments = ParamSpec("_Arguments")


def figure(draw: Callable[Concatenate[Axes, _Arguments], None]) -> Callable[_Arguments, bytes]:
    """Make a function that draws on axes into one that gives an SVG."""

    @wraps(draw)
    def drawn(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> bytes:
        with matplotlib.rc_context(_STYLE), io.BytesIO() as file:
            page = Figure(figsize=(5, 3.4), layout="constrained")
            draw(axes := page.subplots(), *arguments, **options)
            if axes.get_legend_handles_labels()[0]:
                page.legend(loc="outside upper left", ncols=4)
            page.savefig(
                file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type", "Format"))
            )
            return file.getvalue()

    return drawn
