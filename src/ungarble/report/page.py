"""A page is sections of a few kinds of block. One template sets them all, and escapes all text."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ungarble._core import printable

MOST_ROWS = 200  # of any table, so that a page stays small
INK = "#010203"  # stands for the colour of the page's text, which is light or dark
COLOURS = ["#2f7fd6", "#e8762c", "#2fa36b", "#c8509b", "#8a6fdf", "#c9a20c", "#17a5b8", "#d9453d"]
GREY = "#8b929c"


@dataclass(frozen=True)
class Text:
    words: str


@dataclass(frozen=True)
class Code:
    label: str
    text: str


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    total: int = 0  # of the rows, where only the first are given
    folded: str = ""  # a title to fold it away under


@dataclass(frozen=True)
class Picture:
    caption: str
    images: Sequence[str]  # data addresses; several stand one above another
    command: str = ""


@dataclass(frozen=True)
class Pictures:
    title: str
    items: Sequence[Picture]
    size: str = "small"  # or "large", "wide" or "row"


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    figure: Figure

    @property
    def svg(self) -> Markup:
        file = io.StringIO()
        with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": self.title}):
            metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            self.figure.savefig(file, format="svg", transparent=True, dpi=150, metadata=metadata)
        drawing = file.getvalue()[file.getvalue().index("<svg") :]
        return Markup(
            re.sub(r"<style.*?</style>", "", drawing, flags=re.S).replace(INK, "currentColor")
        )


@dataclass(frozen=True)
class Explorer:
    """The correlation maps and the animation of a permutation, which the page's script draws."""

    data: Mapping[str, Any]


Block = Text | Code | Table | Pictures | Plot | Explorer


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    badge: str = ""


@dataclass(frozen=True)
class Page:
    job: str
    headline: str
    lead: Sequence[Block] = ()
    figures: Mapping[str, object] = field(default_factory=dict)
    sections: Sequence[Section] = ()


@singledispatch
def page_of(result: Any) -> Page:
    """A result with no page of its own is shown as its record."""
    rows = [(key, value) for key, value in result.as_json().items() if value not in ([], None)]
    return Page(type(result).__name__.lower(), "Done", [Table(("", "Result"), rows)])


def new_plot(
    x: str = "", y: str = "", size: tuple[float, float] = (4.6, 3.3)
) -> tuple[Figure, Axes]:
    """Axes in the page's style. Without labels they are a bare canvas."""
    figure = Figure(size, layout="constrained")
    axes = figure.add_subplot()
    axes.set_prop_cycle(color=COLOURS)
    axes.set_xlabel(x, color=INK)
    axes.set_ylabel(y, color=INK)
    axes.tick_params(which="both", color=GREY, labelcolor=INK)
    axes.spines[:].set_color(GREY)
    axes.spines[["top", "right"]].set_visible(False)
    if not x:
        axes.set_axis_off()
    return figure, axes


def add_legend(figure: Figure, columns: int = 3) -> None:
    figure.legend(
        loc="outside upper center",
        ncols=columns,
        frameon=False,
        labelcolor=INK,
        fontsize=9,
        columnspacing=1,
        handletextpad=0.3,
    )


def render(page: Page) -> str:
    loader = jinja2.PackageLoader(__package__, "assets")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "text": lambda value: printable(str(value)),
        "kind": lambda b: type(b).__name__,
    }
    return environment.get_template("page.html").render(page=page, most_rows=MOST_ROWS)
