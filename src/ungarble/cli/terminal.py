"""What people see. Names come from users' files, so they are never read as markup."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.color import Color
from rich.console import Console
from rich.style import Style
from rich.table import Table
from rich.text import Text

from ungarble._core import Array, printable
from ungarble._shell import join_command


def say(text: str = "", style: str = "") -> None:
    Console().print(Text(printable(text), style), soft_wrap=True)


def say_next(purpose: str, *words: object) -> None:
    """The last line: a command to run next, quoted for a shell."""
    say(f"{purpose}: {join_command(['ungarble', *words])}", "bold")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for title in header:
        grid.add_column(title, overflow="fold")
    for row in rows:
        grid.add_row(*(Text(printable(str(cell))) for cell in row))
    Console().print(grid)


def picture(image: Array) -> None:
    """An RGB image of even height, two pixels to a character, where the terminal has colour."""
    console = Console()
    if console.color_system not in ("256", "truecolor") or console.no_color:
        return
    for upper, lower in zip(image[::2].tolist(), image[1::2].tolist(), strict=True):
        colours = (
            [Color.from_rgb(*pixel) for pixel in pair] for pair in zip(upper, lower, strict=True)
        )
        cells = [("\N{UPPER HALF BLOCK}", Style.from_color(*pair)) for pair in colours]
        console.print(Text.assemble(*cells), no_wrap=True, crop=True)
