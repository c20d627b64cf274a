"""A page is sections of a few kinds of block. One template sets them all, and escapes all text."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, singledispatch
from importlib import resources
from typing import Any

import jinja2
import matplotlib
import matplotlib.text
from markupsafe import Markup, escape
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ungarble._core import printable

MOST_ROWS = 200  # of any table, so that a page stays small
LONGEST_CELL = 300  # characters, likewise
SMALLEST_TEXT = 11.1  # pixels
NARROWEST_PLOT = 296  # pixels, as on a phone of 320; the style sheet has the same figure
INK = "#010203"  # stands for the colour of the page's text, which is light or dark
COLOURS = ["#2f7fd6", "#e8762c", "#2fa36b", "#c8509b", "#8a6fdf", "#c9a20c", "#17a5b8", "#d9453d"]
GREY = "#8b929c"


@dataclass(frozen=True)
class Text:
    words: str


@dataclass(frozen=True)
class Code:
    """A command, or a script of any length, with a button that copies it."""

    label: str
    text: str
    follows: str = ""  # the entry of its group's variants that it shows, as the choices change


@dataclass(frozen=True)
class Link:
    """A cell of a table that leads to the section with this anchor."""

    words: str
    anchor: str


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    total: int = 0  # of the rows, where only the first are given
    folded: str = ""  # a title to fold it away under


@dataclass(frozen=True)
class Facts:
    """Sentences, each under a word or two."""

    title: str
    items: Mapping[str, str]


@dataclass(frozen=True)
class Picture:
    caption: str
    images: Sequence[str]  # data addresses; several stand one above another, and can be compared
    turn: str = "as-is"  # from the stored image to the one shown, by its EXIF tag
    remark: str = ""  # a second line of the caption


@dataclass(frozen=True)
class Pictures:
    title: str
    items: Sequence[Picture]
    size: str = "small"  # or "large", "huge", "wide" or "row"
    labels: Sequence[str] = ()  # for the images of an item, from the top
    note: str = ""
    total: int = 0  # of the items, where only the first are given
    follows: bool = False  # the last image of each item is a repair, and follows the choices
    rival: int = 0  # the number of the repair that they follow; only the chosen one is in view


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str  # says what to look for
    figure: Figure
    trivial: bool = False  # it shows too little for a page, and only `figures` gives it

    @property
    def svg(self) -> Markup:
        """The drawing, with all text large enough to be read where the plot is narrowest."""
        size = _least_font(self.figure)
        for text in self.figure.findobj(matplotlib.text.Text):
            text.set_fontsize(max(size, text.get_fontproperties().get_size_in_points()))
        for axes in self.figure.axes:  # whose ticks are made as they are drawn
            axes.tick_params(which="both", labelsize=size)
        file = io.StringIO()
        with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": self.title}):
            metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            self.figure.savefig(file, format="svg", transparent=True, dpi=150, metadata=metadata)
        drawing = file.getvalue()[file.getvalue().index("<svg") :]
        return Markup(
            re.sub(r"<style.*?</style>", "", drawing, flags=re.S).replace(INK, "currentColor")
        )


@dataclass(frozen=True)
class Choice:
    """A question about a group. All answers but those to an "action" show what they give."""

    kind: str  # "action", "rival", "turn" or "order"
    question: str
    answers: Mapping[str, str]  # the label of each value
    chosen: str


@dataclass(frozen=True)
class Explorer:
    """The correlation maps and the animation of a permutation, which the page's script draws."""

    data: Mapping[str, Any]


@dataclass(frozen=True)
class Lookup:
    """A search among names, which the page's script answers from gzipped JSON in base 64."""

    packed: str
    absent: str  # what it means if a name is not found


Block = Text | Code | Table | Facts | Pictures | Plot | Choice | Explorer | Lookup


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    badge: str = ""
    anchor: str = ""


@dataclass(frozen=True)
class CommandBar:
    """The command that stays in view, and what the page's script needs to write it anew."""

    text: str
    languages: Sequence[str]  # that of `text` is the first
    data: Mapping[str, Any]


@dataclass(frozen=True)
class Page:
    job: str
    headline: str  # the answer
    lead: Sequence[Block] = ()
    figures: Mapping[str, object] = field(default_factory=dict)
    sections: Sequence[Section] = ()
    source: str = ""  # names the input; if it is empty, a command puts its own paths there
    command: CommandBar | None = None


@singledispatch
def page_of(result: Any) -> Page:
    raise TypeError(f"there is no report for a {type(result).__name__}")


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
    """A key above the plot, in fewer `columns` if so many do not fit."""
    style = {"columnspacing": 1, "handletextpad": 0.4, "handlelength": 1.2, "frameon": False}
    style |= {"fontsize": _least_font(figure)}
    for count in range(columns, 0, -1):
        legend = figure.legend(loc="outside upper center", ncols=count, labelcolor=INK, **style)
        if count == 1 or legend.get_window_extent().width <= figure.bbox.width:
            return
        legend.remove()


def _least_font(figure: Figure) -> float:
    return SMALLEST_TEXT * 72 * figure.get_figwidth() / NARROWEST_PLOT


def clipped(value: object) -> str:
    """A name or a cell as text, without its middle if it is too long."""
    text, half = printable(str(value)), LONGEST_CELL // 2
    return text if len(text) <= LONGEST_CELL else f"{text[:half]}…{text[-half:]}"


def _prose(text: str) -> Markup:
    """Escaped, with the `words` of a diagnosis that are code set as code."""
    return Markup(re.sub(r"(?<= )`(\w+)`(?=[ .,;]|$)", r"<samp>\1</samp>", str(escape(text))))


@cache
def _template() -> jinja2.Template:
    assets = resources.files(__package__) / "assets"  # PackageLoader fails in an editable install
    loader = jinja2.FunctionLoader(lambda name: (assets / name).read_text("utf-8"))
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "text": lambda value: printable(str(value)),
        "lines": lambda text: "\n".join(map(printable, text.rstrip().split("\n"))),
        "clipped": clipped,
        "prose": _prose,
        "thousands": "{:,}".format,
        "kind": lambda block: type(block).__name__,
    }
    environment.globals["most_rows"] = MOST_ROWS
    return environment.get_template("page.html")


def render(page: Page) -> str:
    return _template().render(page=page)
