"""The kinds of chart that several sections use, and their drawing."""

import io
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter
from numpy.typing import ArrayLike

# Okabe and Ito's colours, which stay apart for the colour-blind.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
GREY, INK = "#b4bac1", "#1c2430"
_MOST_TICKS = 14
_STYLE: dict[Any, Any] = {
    # Text stays text, to be searched and edited, and no dollar sign starts a formula.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "litsift",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 9,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "grid.color": "#e8eaed",
    "legend.frameon": False,
}

Series = Mapping[str, Sequence[float]]


def picture(
    draw: Callable[[Axes], None], height: float = 3.4, width: float = 9.0, kind: str = "svg"
) -> bytes:
    """Draw a chart of a size in inches, as SVG or PNG. The same data gives the same bytes."""
    # The user's own matplotlib settings, such as LaTeX for all text, must not reach the page.
    defaults: dict[Any, Any] = {
        key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"
    }
    with mpl.rc_context(defaults | _STYLE), warnings.catch_warnings(), io.BytesIO() as file:
        # The reader's browser draws the letters, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((width, height), layout="constrained")
        draw(figure.add_subplot())
        unset = dict.fromkeys(("Date", "Creator", "Type") if kind == "svg" else ("Software",))
        figure.savefig(file, format=kind, metadata=unset, dpi=300 if kind == "png" else "figure")
        return file.getvalue()


def label(text: str, length: int = 48) -> str:
    """Return text that fits a chart, without the characters that XML forbids.

    >>> label("A\\x00 long\\nname", 9)
    'A long n…'
    """
    text = " ".join("".join(one if one.isprintable() else " " for one in text[:999]).split())
    return text if len(text) <= length else f"{text[: length - 1]}…"


def legend(axes: Axes, handles: Sequence[Any], names: Sequence[str]) -> None:
    """Put a legend to the right of the axes."""
    wrapped = [textwrap.fill(label(name, 76), 40, subsequent_indent="  ") for name in names]
    axes.legend(handles, wrapped, loc="upper left", bbox_to_anchor=(1.01, 1))


def bars(
    names: Sequence[str],
    series: Series,
    axis: str,
    *,
    shares: bool = False,
    stacked: bool = False,
    colours: Sequence[str] = COLOURS,
) -> bytes:
    """Horizontal bars, from the top down. Several series stand side by side, or are stacked."""
    lanes = 1 if stacked else len(series)

    def draw(axes: Axes) -> None:
        places, left, handles = np.arange(len(names)), np.zeros(len(names)), []
        for number, (values, colour) in enumerate(zip(series.values(), colours, strict=False)):
            shift = 0 if stacked else 0.8 * ((number + 0.5) / lanes - 0.5)
            handles.append(axes.barh(places + shift, values, 0.8 / lanes, left, color=colour))
            left = left + np.multiply(values, stacked)
        axes.set_yticks(places, list(map(label, names)))
        axes.tick_params("y", length=0)
        axes.set(xlabel=axis, ylim=(len(names) - 0.4, -0.6))
        axes.grid(axis="x")
        if shares:
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        elif all(isinstance(value, int) for values in series.values() for value in values):
            _count_on(axes.xaxis)
        if len(series) > 1:
            legend(axes, handles, list(series))

    return picture(draw, 0.9 + len(names) * (0.16 + 0.05 * lanes))


def over_time(
    periods: Sequence[str],
    series: Series,
    axis: str,
    *,
    stacked: bool = True,
    colours: Sequence[str] = COLOURS,
) -> bytes:
    """Stacked columns, or a line for each series."""

    def draw(axes: Axes) -> None:
        places, bottom, handles = np.arange(len(periods)), np.zeros(len(periods)), list[object]()
        for values, colour in zip(series.values(), colours, strict=False):
            if stacked:
                handles.append(axes.bar(places, values, 0.85, bottom, color=colour))
                bottom = bottom + values
            else:
                handles += axes.plot(places, values, ".-", color=colour)
        step = -(-len(periods) // _MOST_TICKS)
        axes.set_xticks(places[::step], periods[::step], rotation=45, ha="right")
        _count_on(axes.yaxis)
        axes.set(ylabel=axis, ylim=(0, None))
        axes.grid(axis="y")
        if list(series) != [axis]:
            order = -1 if stacked else 1
            legend(axes, handles[::order], list(series)[::order])

    return picture(draw)


def heat_map(names: Sequence[str], values: ArrayLike, pattern: str, *, signed: bool) -> bytes:
    """A square table of shaded cells. A NaN leaves its cell empty."""
    cells = np.asarray(values, float)
    top = 1 if signed else max(np.nanmax(cells), 1)

    def draw(axes: Axes) -> None:
        axes.pcolormesh(cells, cmap="RdBu", vmin=-top, vmax=top, edgecolor="white")
        for row, column in np.argwhere(~np.isnan(cells)).tolist():
            colour = "white" if abs(value := cells[row, column]) > 0.55 * top else INK
            text = pattern.format(value)
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour)
        places, labels = np.arange(len(names)) + 0.5, [label(name, 28) for name in names]
        axes.set_xticks(places, labels, rotation=35, ha="right", rotation_mode="anchor")
        axes.set_yticks(places, labels)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.invert_yaxis()

    return picture(draw, 1.5 + 0.36 * len(names), max(2.5 + 0.7 * len(names), 5))


def _count_on(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
