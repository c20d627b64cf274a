"""Reports: one self-contained page for any result, and its figures."""

import html
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ungarble._core import PathLike
from ungarble.datasets import Output, claim, local_paths
from ungarble.datasets.writing import SideFiles
from ungarble.diagnosis.apply import Applied
from ungarble.diagnosis.findings.results import Findings
from ungarble.diagnosis.repair import Repaired
from ungarble.motion import Gait
from ungarble.optimize import Result
from ungarble.recognition import Gallery, Matches
from ungarble.report import apply, classifier, devices, faces, gait, scan, search  # noqa: F401
from ungarble.report.page import Page, Plot, page_of, render

__all__ = ["figures", "inline", "to_html", "write"]


@page_of.register(list)
def _several_page(results: list[Any]) -> Page:
    return (gait.gaits_page if isinstance(results[0], Gait) else devices.devices_page)(results)


def to_html(result: object) -> str:
    """Make a result's page, which needs no other file.

    Args:
        result: Findings, a repair, a device or a list of them, matches, gaits, a search, and so on.

    Returns:
        The text of the page.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> "3 images examined" in to_html(ungarble.scan(cifar()[:3]))
        True
    """
    return render(page_of(result))


def write(result: object, path: PathLike) -> None:
    """Save a result's page.

    Args:
        result: Whatever `to_html` takes.
        path: The file. It replaces one, but none that a scan read or a repair wrote.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> from pathlib import Path
        >>> write(ungarble.scan(cifar()[:3]), "scan.html")
        >>> "3 images examined" in Path("scan.html").read_text(encoding="utf-8")
        True
    """
    protected = []
    if isinstance(result, Repaired):
        protected = [result.out, *SideFiles.of(result.out), *_scanned(result.findings)]
    elif isinstance(result, Applied):
        protected = [result.out, *SideFiles.of(result.out), *result.source.origin.paths]
    elif isinstance(result, Findings):
        protected = _scanned(result)
    elif isinstance(result, Gallery | Matches | Result) and result.source:
        protected = local_paths(result.source)
    write_to(result, claim(path, protected, overwrite=True))


def _scanned(findings: Findings) -> list[Path]:
    reference = findings.arguments.reference
    stored = [reference] if isinstance(reference, str | os.PathLike) else []
    return [*findings.origin.paths, *local_paths(*stored)]


def write_to(result: object, output: Output, inputs: Sequence[object] = ()) -> None:
    """Save a page, which names a job's `inputs` unless its result knows its own."""
    page = page_of(result)
    text = render(replace(page, source=page.source or ", ".join(map(str, filter(None, inputs)))))
    with output.staged() as file:
        file.write_text(text, encoding="utf-8")


def figures(result: object) -> dict[str, Figure]:
    """Draw the plots of a result's page.

    Args:
        result: Whatever `to_html` takes.

    Returns:
        The Matplotlib figures by title, which starts with their section's if need be.

    Example:
        >>> from ungarble.optimize import program, solve
        >>> list(figures(solve(program([21, 11], [7, 4], high=13, maximise=True), engine="own")))
        ['The search tree', 'Bound and incumbent']
    """
    sections = page_of(result).sections
    plots = [(s.title, block) for s in sections for block in s.blocks if isinstance(block, Plot)]
    several = len({title for title, _ in plots}) > 1
    return {f"{title}: " * several + plot.title: plot.figure for title, plot in plots}


def inline(result: object) -> str:
    """Put a result's page in a frame, so that its style does not spread into a notebook.

    Args:
        result: Whatever `to_html` takes.

    Returns:
        The HTML of the frame.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> inline(ungarble.scan(cifar()[:3])).startswith("<iframe")
        True
    """
    frame = 'sandbox="allow-scripts" style="width: 100%; height: 36em; border: 0"'
    return f'<iframe title="ungarble" {frame} srcdoc="{html.escape(to_html(result))}"></iframe>'
