"""What commands share: some options, the report, and JSON."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

Source = Annotated[str, typer.Argument(help="An image, a folder, or a container; a path or a URL.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace a file or an earlier output.")
]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a report.")]


@contextmanager
def reported(
    report: Path | None, overwrite: bool, *inputs: Path | str | None, out: Path | None = None
) -> Iterator[list[Any]]:
    """Run a job, and write the report for the result that it appends, if one is asked for.

    The report is checked first. It may touch none of the job's `inputs`, nor its `out`.
    """
    results: list[Any] = []
    if report is None:
        yield results
        return
    from ungarble.datasets import claim, local_paths
    from ungarble.datasets.output import check_apart
    from ungarble.datasets.writing import SideFiles
    from ungarble.report import write_to

    check_apart(report, [out, *SideFiles.of(out)] if out else [], "another output,")
    output = claim(report, local_paths(*filter(None, inputs)), overwrite=overwrite)
    yield results
    write_to(results[0], output, inputs)


def print_json(result: dict[str, Any]) -> None:
    typer.echo(json.dumps(result, allow_nan=False))
