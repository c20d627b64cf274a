import html
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import ungarble
from tests.files import write_folder
from tests.planted import EXACT
from tests.real import cifar, snapshots
from tests.report.conftest import HOSTILE, KINDS
from tests.report.using import planted_findings
from ungarble import report
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.report.page import Code, Facts, Page, Pictures, Plot, page_of, render
from ungarble.transforms import Tiles, Turn


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"tour", "search"}))
def test_users_words_stay_text(pages, kind):
    page = (pages / f"{kind}.html").read_text(encoding="utf-8")
    assert html.escape(HOSTILE) in page
    assert "<script>alert" not in page


@pytest.mark.slow
def test_figures_come_as_matplotlib_figures_and_results_display_themselves(results):
    figures = report.figures(results["scan"])
    assert list(figures) == ["δ against Δ", "The neighbour graph", "The embedding"]
    assert all(isinstance(figure, Figure) for figure in figures.values())
    assert "The shortest tour is 503.45" in results["tour"]._repr_html_()


def test_a_report_never_replaces_an_input(run):
    Path("edges.txt").write_text("a b\nb c\nc d\n")
    assert "is the input" in run(
        "solve", "edges.txt", "--report", "edges.txt", "--overwrite", status=2
    )
    run("solve", "edges.txt", "--report", "search.html")
    assert "--overwrite" in run("solve", "edges.txt", "--report", "search.html", status=2)


@pytest.mark.slow
def test_a_run_without_a_report_loads_nothing_for_one():
    probe = "import sys, numpy, ungarble; ungarble.scan([numpy.ones((9, 9))]); "
    probe += "print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "False"


def blocks(section, kind):
    return [block for block in section.blocks if isinstance(block, kind)]


def cards(page):
    return {s.title.split(":")[0]: s for s in page.sections if s.anchor}


@pytest.mark.parametrize(
    ("kind", "headline", "source"),
    [
        ("repair", "150 images repaired, 50 left as found", "$& {group}"),
        ("buffer", "The buffer holds a picture in rgb24, 160 wide and 120 high", ".raw"),
        ("apply", "60 images changed", ".npy"),
        ("matches", "6 of 8 faces match the gallery", "in memory"),
        ("gaits", "Strides of 1.40 m in 1.05 s; stumbling leaves its own gait", "stumbling"),
    ],
)
def test_a_page_opens_with_its_answer_and_names_its_input(built, kind, headline, source):
    page = built[kind]
    assert (page.headline, page.source[-len(source) :]) == (headline, source)


def test_a_search_of_one_node_draws_only_its_tour_and_a_problem_is_named(pages, run):
    assert (pages / "tour.html").read_text(encoding="utf-8").count("<svg") == 1
    assert "too large to draw node by node" in (pages / "search.html").read_text(encoding="utf-8")
    Path("edges.txt").write_text("a b\nb c\nc d\n")
    page = page_of(ungarble.optimize.solve("edges.txt"))
    assert (page.headline, page.source) == (
        "The lightest cut is 1, and that is proven",
        "edges.txt",
    )


@pytest.mark.parametrize("kind", ["scan", "gaits", "tour", "search"])
def test_every_plot_has_a_key_and_says_what_to_look_for(built, kind):
    plots = [plot for each in built[kind].sections for plot in blocks(each, Plot)]
    assert plots
    assert all(plot.figure.legends and "Look " in plot.caption for plot in plots)


def test_a_small_group_is_shown_whole_and_a_large_one_from_its_least_certain(results, built):
    found = results["scan"]
    for group, card in zip(found.groups, cards(built["scan"]).values(), strict=True):
        shown = blocks(card, Pictures)[0]
        names = [
            found.names[k] for k in group.indices[found.scores[group.indices].argsort(stable=True)]
        ]
        captions = [item.caption for item in shown.items]
        if group.count == 150:
            assert (captions[:12], captions[-1]) == (names[:12], names[-1])
            assert shown.title.startswith("A sample of 24 of the 150, the least certain first")
        else:
            assert captions == names


def test_a_repair_says_what_was_done_to_each_group_and_apply_shows_its_work(built):
    said = {name: (s.badge, s.blocks[0].words) for name, s in cards(built["repair"]).items()}
    assert said == {
        "permutation-1": ("exact", "In the copy: repaired."),
        "stride-1": ("left as found", "In the copy: left as found (skipped)."),
        "layout-1": ("left as found", "In the copy: left as found (skipped)."),
    }
    (shown,) = built["apply"].sections[0].blocks
    assert (len(shown.items), shown.labels) == (24, ("before", "after"))


def test_a_repair_that_does_not_fit_its_array_is_not_called_done(tmp_path):
    images = cifar()[:12, :24]
    found = planted_findings(images, {"turn-1": (range(4), Turn("turn-left"))})
    assert ".reshaped.npz" in report.to_html(found)
    page = page_of(ungarble.repair(images, found, out=tmp_path / "out.npy"))
    assert page.headline == "0 images repaired, 4 left as found"


def test_the_evidence_fits_the_fault(tmp_path):
    rolled = EXACT["roll"][1](snapshots()[2])
    ungarble.scan(rolled, out=tmp_path / "found")
    saved = ungarble.load_findings(tmp_path / "found")
    page = page_of(ungarble.repair(rolled, saved, out=tmp_path / "out.npy"))
    (card,) = page.sections[:1]
    (facts,) = (each.items for each in blocks(card, Facts))
    assert "before row 11 and before column 147" in facts["Seams"]
    assert re.fullmatch(
        r"That the image was rolled .* saves \d+% as many bits\.", facts["Next best"]
    )
    assert "fewer once repaired" in facts["Code length"]
    assert "once repaired" in facts["Detector"]
    assert not any(blocks(section, Plot) for section in page.sections)


@pytest.mark.parametrize("side", [24, 48, 63])
def test_a_planar_image_is_told_plainly_in_a_short_line(side):
    image = np.array(Image.fromarray(snapshots()[4]).resize((side, side)))
    findings = ungarble.scan([image.transpose(2, 0, 1).reshape(image.shape)])
    (group,) = findings.groups
    assert group.script == (
        "from einops import rearrange\n\ndef repair(x):\n"
        "    return rearrange(x.reshape(-1, *x.shape[:2]), 'c h w -> h w c')"
    )
    assert repr(group).startswith(f"<Group layout-1 ({group.repair}), 1 image: Planar data (CHW)")
    assert str(findings) == f"{findings.tally}.\n  {group!r}"


def test_printing_a_repair_says_what_was_done(results):
    assert "left as found (skipped): <Group stride-1 (partial), 30 images: Rows" in str(
        results["repair"]
    )


def test_a_long_list_of_tiles_is_no_line_of_code():
    assert Tiles(14, 14, tuple(range(196))[::-1]).code() is None


def test_a_script_keeps_its_lines_and_stays_text():
    page = render(Page("job", "Done", [Code("Script", "if a < b:\n    c('\x1b')\n")]))
    assert ">if a &lt; b:\n    c(&#39;\\x1b&#39;)</code>" in page


def test_a_page_has_no_markup_keys_or_counts_of_nothing_in_its_words():
    fault = Hypothesis(Turn("flip"), ("anti-transpose", "bgr"))
    found = planted_findings(cifar()[:4], {"turn-1": (range(4), fault)}, remark="a `view` of it")
    assert "which way round it is, and the order of its colours (anti-transpose, bgr)" in str(found)
    page = page_of(found)
    assert page.headline == "4 images examined: 4 damaged"
    assert not re.search("bgr|anti-", cards(page)["turn-1"].blocks[0].words)
    assert "A <samp>view</samp> of it" in render(page)


def test_a_page_says_how_arrays_were_read_and_shown_and_which_its_code_fits(tmp_path):
    images = cifar()[:6].transpose(0, 3, 1, 2).reshape(6, 32, 32, 3)
    planes = images.transpose(0, 3, 1, 2).astype(np.float32) / 255
    np.savez(tmp_path / "set.npz", planes=planes, rows=images.reshape(6, -1))
    found = planted_findings(tmp_path / "set.npz", {"turn-1": (range(12), Turn("flip"))})
    text = report.to_html(found)
    assert "Each row was read as an image of " in text
    assert "as the array planes stores it" in text
    assert "not 8-bit are stretched" in text


def test_paths_on_a_page_hold_in_any_folder(run):
    np.save("in.npy", cifar()[:2])
    run("apply", "flip", "in.npy", "-o", "flipped.npy", "--report", "apply.html")
    run("repair", "in.npy", "-o", "copy.npy", "--report", "repair.html")
    for job, out in (("apply", "flipped.npy"), ("repair", "copy.npy")):
        text = Path(f"{job}.html").read_text(encoding="utf-8")
        assert all(str(Path(name).absolute()) in text for name in ("in.npy", out))


def test_a_person_is_called_by_name(pages):
    assert "matches b<" in (pages / "matches.html").read_text(encoding="utf-8")


def test_labels_are_not_listed_as_images_that_were_not_examined(tmp_path):
    write_folder(tmp_path, {"ship": cifar()[0], "blank": cifar()[0] * 0})
    (tmp_path / "ship.txt").write_text("0 0.5 0.5 0.2 0.2")
    (tmp_path / "broken.png").touch()
    *_, missed, others = page_of(ungarble.scan(tmp_path)).sections
    assert missed.title == "Not examined"
    assert [name for name, _ in missed.blocks[0].rows] == ["broken.png", "blank.png"]
    assert [name for name, _ in others.blocks[0].rows] == ["ship.txt"]
