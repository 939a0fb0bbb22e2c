"""What every plot shares: the palette, new figures, and the labels round a panel."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from importlib import import_module
from typing import Any, cast
from weakref import WeakSet

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.container import Container
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import AutoLocator, Formatter, MaxNLocator

from bayesdiff.core.errors import InputError
from bayesdiff.plot.lettering import as_typed, inches, wrapped
from bayesdiff.results import wording

# Okabe and Ito's palette, which every common kind of colour blindness can tell apart.
PALETTE = BLUE, ORANGE, GREEN, PINK, SKY, RED = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
)
INK, GREY = "#222222", "#777777"
WIDTH = 5.6  # inches: one column of a paper, and still legible when shrunk to a phone
TITLE, LABEL, SMALL = 11, 10, 9
_LEGEND_HANDLE = 0.4  # inches, with the gaps either side of it
_detached = ContextVar("detached", default=False)
_ours: WeakSet[Figure] = WeakSet()


@contextmanager
def detached() -> Iterator[None]:
    """Make figures that pyplot knows nothing of, which need no display and no closing."""
    token = _detached.set(True)
    try:
        yield
    finally:
        _detached.reset(token)


class _ShownOnce(Figure):
    """A notebook shows a cell's value, and then pyplot's open figures. So showing it closes it."""

    def _repr_html_(self) -> Any:
        pyplot = import_module("matplotlib.pyplot")
        if "inline" in pyplot.get_backend():
            pyplot.close(self)
        return super()._repr_html_()


def new_figure(height: float) -> Figure:
    make: Any = Figure
    if not _detached.get():
        make = partial(import_module("matplotlib.pyplot").figure, FigureClass=_ShownOnce)
    figure = make(figsize=(WIDTH, height), layout=ConstrainedLayoutEngine(h_pad=0.06, w_pad=0.06))
    _ours.add(figure)
    return figure


def panel(ax: Axes | None, height: float = 3.3) -> Axes:
    """The caller's axes, or those of a new figure."""
    if ax is not None and not isinstance(ax, Axes):
        raise InputError(f"ax is a {type(ax).__name__}; give one matplotlib Axes.")
    return ax or new_figure(height).add_subplot()


class _InFull(Formatter):
    """Matplotlib's own puts a shared "1e9" in the corner, where it is missed or overprinted."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:.6g}"

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        step = abs(values[1] - values[0]) if len(values) > 1 else math.inf
        return [
            "0" if abs(value) < 1e-6 * step < math.inf else _tick(value, step) for value in values
        ]


def _tick(value: float, step: float) -> str:
    return wording.number(value, 101 * step).replace("-", "−")


def _number_ticks(axis: Axis, room: float) -> None:
    if isinstance(axis.get_major_locator(), AutoLocator):
        low, high = axis.get_view_interval()
        widest = max(inches(_tick(end, abs(high - low) / 10), SMALL) for end in (low, high))
        most = room / (widest + 0.06) if axis.axis_name == "x" else room * 3  # type: ignore[attr-defined]
        axis.set_major_locator(MaxNLocator(min(max(int(most), 2), 9), steps=[1, 2, 5, 10]))
        axis.set_major_formatter(_InFull())


def size_of(ax: Axes) -> tuple[float, float]:
    """Inches, before the layout has run."""
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def note(ax: Axes, text: str) -> None:
    """A line of the legend that has no symbol."""
    ax.plot([], [], linestyle="none", label=text)


def _legend_above(ax: Axes, room: float) -> float:
    """Outside the panel, where it can cover nothing. Returns its height in points."""
    entries = zip(*ax.get_legend_handles_labels(), strict=True)
    # Matplotlib lists bars last, which is after the notes.
    if not (ordered := sorted(entries, key=lambda entry: not isinstance(entry[0], Container))):
        return 0
    handles = [handle for handle, _ in ordered]
    labels = [wrapped(label, room - _LEGEND_HANDLE, SMALL) for _, label in ordered]

    def columns_of(count: int) -> list[list[str]]:
        rows, longer = divmod(len(labels), count)
        starts = [index * rows + min(index, longer) for index in range(count + 1)]
        return [labels[starts[index] : starts[index + 1]] for index in range(count)]

    def fits(columns: list[list[str]]) -> bool:
        return sum(inches("\n".join(column), SMALL) + _LEGEND_HANDLE for column in columns) <= room

    columns = next(filter(fits, map(columns_of, range(len(labels), 1, -1))), [labels])
    spacing: dict[str, Any] = {"borderpad": 0, "borderaxespad": 0.4, "labelspacing": 0.3}
    spacing |= {"handlelength": 1.6, "handletextpad": 0.6, "columnspacing": 1.2}
    legend = ax.legend(
        handles,
        labels,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=len(columns),
        fontsize=SMALL,
        frameon=False,
        **spacing,
    )
    for text in legend.get_texts():
        as_typed(text)
    return 3 + 1.38 * SMALL * max(len("\n".join(column).split("\n")) for column in columns)


def finish(
    ax: Axes,
    title: str = "",
    xlabel: str = "",
    ylabel: str = "",
    *,
    taken: float = 0,
    percent: bool = False,
) -> Figure:
    """Label the panel. `taken` is the inches that wide labels at its sides will take from it."""
    width, height = size_of(ax)
    room = max(width - taken, 1)
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=SMALL)
    _number_ticks(ax.xaxis, room)
    _number_ticks(ax.yaxis, height)
    if percent:
        ax.xaxis.set_major_formatter(
            lambda share, _: f"{round(100 * share, 9):zg}%".replace("-", "−")
        )
    pad = 6 + _legend_above(ax, room)
    texts = [
        # A given y spares matplotlib a search for one, which doubles the time to draw.
        ax.set_title(wrapped(title, room, TITLE), loc="left", fontsize=TITLE, pad=pad, y=1),
        ax.set_xlabel(wrapped(xlabel, room, LABEL), fontsize=LABEL),
        ax.set_ylabel(wrapped(ylabel, height, LABEL), fontsize=LABEL),
    ]
    for text in [*texts, *ax.texts]:
        as_typed(text)
    make_room(ax, pad + 1.3 * TITLE * sum(text.get_text().count("\n") for text in texts[:2]))
    return cast(Figure, ax.figure.figure)


def headline(ax: Axes, title: str) -> None:
    """A title across the whole figure, for panels that their labels have left narrow."""
    text = wrapped(title, WIDTH - 0.2, TITLE)
    as_typed(ax.figure.suptitle(text, x=0.01, ha="left", fontsize=TITLE))
    make_room(ax, 1.3 * TITLE * text.count("\n"))


def make_room(ax: Axes, points: float) -> None:
    """Heighten a figure of ours, so that long labels do not squeeze its panels."""
    if (figure := cast(Figure, ax.figure.figure)) in _ours:
        figure.set_figheight(figure.get_figheight() + points / 72)


def name_ticks(axis: Axis, positions: Sequence[float], names: Sequence[str]) -> None:
    axis.set_ticks(positions, names)
    axis.set_tick_params(length=0)
    for text in axis.get_ticklabels():
        as_typed(text)


def count_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter("{x:,.0f}")
