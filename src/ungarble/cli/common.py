"""The options that commands share, and how every command ends."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

Source = Annotated[str, typer.Argument(help="An image, a folder, or a container; a path or a URL.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a report.")]


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Bad input ends in one message and the status 2."""
    from ungarble._core import InputError, printable

    try:
        yield
    except (InputError, OSError, MemoryError) as error:
        message = str(error) or "there is not enough memory"
        if isinstance(error, OSError) and error.strerror:
            message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        typer.echo(f"ungarble: {printable(message)}", err=True)
        raise typer.Exit(2) from None


@contextmanager
def reported(
    report: Path | None, overwrite: bool, *others: Path | str | None
) -> Iterator[list[Any]]:
    """Run a job, and write the report for the result that it appends, if one is asked for.

    The report is checked first, and may touch none of the job's `others`: its inputs and outputs.
    """
    from ungarble.datasets import check_output

    results: list[Any] = []
    with reporting_errors():
        if report:
            check_output(report, map(Path, filter(None, others)), overwrite=overwrite)
        yield results
        if report:
            from ungarble.report import write

            write(results[0], report)


def print_json(result: dict[str, Any]) -> None:
    typer.echo(json.dumps(result, allow_nan=False))
