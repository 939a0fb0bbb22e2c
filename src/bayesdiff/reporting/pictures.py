"""Plots as SVG to go inside a page."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from bayesdiff.plot import canvas
from bayesdiff.reporting.document import Picture

# Text stays text: it can be searched and copied, and the browser finds a font for any script.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "bayesdiff"}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


def picture(caption: str, draw: Callable[..., Figure], *args: Any, **options: Any) -> Picture:
    """Drawn in matplotlib's default style, as the page is white whatever the user's style is."""
    text = io.StringIO()
    with (
        matplotlib.style.context(["default", _STYLE]),
        canvas.detached(),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = draw(*args, **options)
        # savefig would draw everything twice to lay it out.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(text, format="svg", dpi=150, metadata=_NO_METADATA)
    svg = text.getvalue()
    return Picture(svg[svg.index("<svg") :], caption)
