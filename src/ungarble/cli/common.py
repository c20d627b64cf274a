"""The options that commands share, and how every command ends."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Bad input ends in one message and the status 2."""
    from ungarble._core import InputError
    from ungarble.cli.terminal import printable

    try:
        yield
    except (InputError, OSError, MemoryError) as error:
        message = str(error) or "there is not enough memory"
        if isinstance(error, OSError) and error.strerror:
            message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        typer.echo(f"ungarble: {printable(message)}", err=True)
        raise typer.Exit(2) from None


def print_json(result: dict[str, Any]) -> None:
    typer.echo(json.dumps(result, allow_nan=False))
