"""The `ungarble` command: parse, call one function, print.

Nothing heavy is imported until a command runs.
"""

import sys
import warnings

import typer

from ungarble.cli import demo, devices, faces, images, motion, solving
from ungarble.cli.endings import Commands, end_soon_after_interrupt

app = typer.Typer(
    cls=Commands,
    help="Find the images that a pipeline or device damaged, and undo the damage.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(images.app)
app.add_typer(devices.app, name="device")
app.add_typer(faces.app, name="faces")
app.add_typer(motion.app)
app.add_typer(solving.app)
app.add_typer(demo.app, name="demo")


def main() -> None:
    warnings.filterwarnings("ignore", module="pydicom")  # it remarks on every quirk of a file
    if sys.argv[1:2] != ["solve"]:  # which answers Ctrl-C with the best that it has found
        end_soon_after_interrupt()
    app(prog_name="ungarble")
