import html
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

from tests.report.conftest import HOSTILE, KINDS
from ungarble import report
from ungarble.datasets import Skipped
from ungarble.report.page import Pictures, page_of


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"search"}))
def test_users_words_stay_text(pages, kind):
    page = (pages / f"{kind}.html").read_text(encoding="utf-8")
    assert html.escape(HOSTILE) in page
    assert "<script>alert" not in page


def test_the_command_under_a_candidate_chooses_it(results, run):
    (choices,) = (
        b
        for b in page_of(results["scan"]).sections[0].blocks
        if isinstance(b, Pictures) and b.items[0].command
    )
    result = run(*shlex.split(choices.items[1].command)[1:], "--report", "repair.html", "--json")
    assert result["groups"][0]["repair"] == "exact"
    assert choices.items[1].images[0] in Path("repair.html").read_text(encoding="utf-8")


def test_figures_come_as_matplotlib_figures_and_results_display_themselves(results):
    figures = report.figures(results["scan"])
    assert list(figures) == ["δ against Δ", "The neighbour graph", "The embedding"]
    assert all(isinstance(figure, Figure) for figure in figures.values())
    assert "Solved, and proven" in results["search"]._repr_html_()


def test_the_page_stays_small_for_a_million_images(results):
    found, count = results["scan"], 1_000_000
    groups = [
        replace(g, indices=np.r_[g.indices, 400 + k : count : 500])
        for k, g in enumerate(found.groups * 100)
    ]
    names = [*found.names, *(f"shard/{i}.png" for i in range(count - len(found.names)))]
    skipped = tuple(Skipped(name, "not an image file") for name in names[:100_000])

    class FirstFew:
        """The million, of which only the real ones can be read."""

        origin, chunks = found.source.origin, found.source.chunks

        def read(self, indices):
            return found.source.read([i for i in indices if i < 400])

    huge = replace(
        found,
        groups=tuple(groups),
        names=names,
        scores=np.ones(count),
        skipped=skipped,
        source=FirstFew(),
    )
    assert len(report.to_html(huge).encode()) < 5_000_000


def test_a_report_never_replaces_an_input(run):
    Path("edges.txt").write_text("a b\nb c\nc d\n")
    assert "is the input" in run(
        "solve", "edges.txt", "--report", "edges.txt", "--overwrite", status=2
    )
    run("solve", "edges.txt", "--report", "search.html")
    assert "--overwrite" in run("solve", "edges.txt", "--report", "search.html", status=2)


def test_a_run_without_a_report_loads_nothing_for_one():
    probe = "import sys, numpy, ungarble; ungarble.scan([numpy.ones((9, 9))]); "
    probe += "print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "False"
