"""The `ungarble` command: parse, call one function, print.

Nothing heavy is imported until a command runs, and only the command that is named is built.
"""

import gc
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer

import ungarble
from ungarble.cli.endings import Commands, end_soon_after_signal
from ungarble.cli.quick import without_conversion

# Each module's `app` holds these commands. One that has a name is itself the command.
MODULES = {
    "images": ("scan", "repair", "apply"),
    "viewing": ("view",),
    "devices": ("device",),
    "faces": ("faces",),
    "motion": ("gait",),
    "solving": ("solve",),
    "demo": ("demo",),
}
PLAIN: dict[str, Any] = {
    "add_completion": False,
    "pretty_exceptions_enable": False,
    "rich_markup_mode": None,
}


class OnDemand(Commands):
    """Builds the commands of the module that the first word names, or else all, to list them."""

    def main(self, args: Sequence[str] | None = None, *more: Any, **options: Any) -> NoReturn:
        first = next(iter(sys.argv[1:] if args is None else args), None)
        wanted = typer.Typer(**PLAIN)
        for module in [name for name, own in MODULES.items() if first in own] or MODULES:
            wanted.add_typer(import_module(f"{__name__}.{module}").app)
        self.commands.update(typer.main.get_group(wanted).commands)
        super().main(args, *more, **options)

    def get_help_option(self, ctx: Any) -> Any:
        return without_conversion(super().get_help_option(ctx))


app = typer.Typer(cls=OnDemand, no_args_is_help=True, **PLAIN)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"ungarble {ungarble.__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    """Find the images that a pipeline or device damaged, and undo the damage.

    To see how the preprocessing for training and for serving differ, use `device diff`. To test a
    data loader, call `ungarble.check` in Python.
    """


def main() -> None:
    warnings.filterwarnings("ignore", module="pydicom")  # it remarks on every quirk of a file
    # `solve` answers Ctrl-C with the best that it has found.
    end_soon_after_signal(interrupt=sys.argv[1:2] != ["solve"])
    gc.set_threshold(50_000)  # imports make little garbage, and searching for it slows them
    try:
        app(prog_name="ungarble")
    finally:
        gc.freeze()  # nor need it be searched on the way out
