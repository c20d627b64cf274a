"""How every command runs: under a live line, with its report, and then JSON or words."""

import inspect
import io
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from ungarble.cli.live import LiveLine
from ungarble.cli.options import Json, Overwrite, Report, Shared, spread

if TYPE_CHECKING:
    from ungarble.datasets import Output


class Answer(NamedTuple):
    """What a command found."""

    result: Any  # the subject of its report
    show: Callable[[], None]  # prints it for a person
    record: Callable[[], dict[str, Any]] | None = None  # its JSON, if not `result.as_json()`
    negative: bool = False  # it exits with 1


class Job:
    """One run of a command."""

    line: LiveLine

    def __init__(self, overwrite: Overwrite = False, report: Report = None, json: Json = False):
        self.overwrite, self.report, self.json = overwrite, report, json
        self._page: tuple[Output, tuple[Path | str | None, ...]] | None = None

    @property
    def writing(self) -> dict[str, Any]:
        """The keywords of a function that has an output and tells of its progress."""
        return {"overwrite": self.overwrite, "progress": self.line.progress}

    def claim_report(self, *inputs: Path | str | None, out: Path | None = None) -> None:
        """Check the report's place before the work. It may touch no input, nor `out`."""
        if self.report is None:
            return
        from ungarble.datasets import claim, local_paths
        from ungarble.datasets.output import check_apart
        from ungarble.datasets.writing import SideFiles

        check_apart(self.report, [out, *SideFiles.of(out)] if out else [], "another output,")
        paths = local_paths(*filter(None, inputs))
        self._page = claim(self.report, paths, overwrite=self.overwrite), inputs

    def run(self, title: str, work: Callable[[], Answer | None]) -> None:
        """Do the work, and print its answer once the live line has gone."""
        self.line = LiveLine(title, sys.stderr)
        with self.line.shown():
            if (answer := work()) is None:
                return
            if self._page:
                self.line.progress("Writing the report", 0, 1)
                from ungarble.report import write_to

                write_to(answer.result, *self._page)
            self.line.progress("Listing the results", 0, 1)
            text = self._worded(answer)
        print(text, end="", flush=True)
        raise typer.Exit(answer.negative)

    def _worded(self, answer: Answer) -> str:
        if self.json:
            return json.dumps((answer.record or answer.result.as_json)(), allow_nan=False) + "\n"
        with redirect_stdout(_Draft()) as draft:  # a long table takes seconds to lay out
            answer.show()
        return draft.getvalue()


class _Draft(io.StringIO):
    """Text for standard output. It passes for that, so that it gets the same colours and rules."""

    def __init__(self) -> None:
        super().__init__()
        self._stream = sys.stdout

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return getattr(self._stream, "encoding", "utf-8")

    def isatty(self) -> bool:
        return bool(self._stream and self._stream.isatty())

    def fileno(self) -> int:
        return self._stream.fileno()


SilentJob = Annotated[Job, Shared(Job, without=("json", "overwrite", "report"))]
PrintingJob = Annotated[Job, Shared(Job, without=("overwrite", "report"))]
WritingJob = Annotated[Job, Shared(Job, without=("report",))]
ReportingJob = Annotated[Job, Shared(Job)]


def runs(title: str) -> Callable[[Callable[..., Answer | None]], Callable[..., None]]:
    """Make a command of a function that takes a `job`. The live line starts with `title`."""

    def decorate(function: Callable[..., Answer | None]) -> Callable[..., None]:
        def command(job: Job, **given: Any) -> None:
            job.run(title, lambda: function(job=job, **given))

        command.__name__, command.__doc__ = function.__name__, function.__doc__
        return spread(inspect.signature(function), command)

    return decorate
