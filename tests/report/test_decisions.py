"""Choices are made on a page, and what it then says is run."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import ungarble
from tests.files import read_csv, read_image, snapshot, write_folder
from tests.planted import patches
from tests.real import cifar, snapshots
from tests.report.using import (
    command,
    executed,
    first_command,
    opened,
    planted_findings,
    promised,
    shown,
    words,
)
from ungarble.demo.garbled import Demo
from ungarble.diagnosis.findings.storage import write_findings
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.report.page import page_of
from ungarble.transforms import CHANNEL_ORDERS, TURNS, Negative, Roll, Turn

PATCHED = np.array([*map(patches, cifar()[:6]), *cifar()[6:12]])


def assert_as_promised(page, out):
    cards = page.locator("section[data-action]").all()
    assert cards
    for card in cards:
        for name, picture in promised(card).items():
            assert (read_image(Path(out, name)) == picture).all(), name


def saved(findings):
    """Save findings as `scan -o found` does, and give the path of their page."""
    write_findings(replace(findings, folder=Path("found")), Path("found"))
    return Path("found/report.html")


@pytest.mark.slow
def test_the_command_and_the_code_give_the_pictures_on_the_page(page, pages, results, run):
    source = Path(results["scan"].origin.address)
    given = snapshot(source)
    opened(page, pages / "scan.html")
    assert command(page, "Python") == first_command(pages / "scan.html")
    unturned = shown(page.locator("#group-1 .follows img:last-child"))
    page.check("#group-1 [value=mirror]")
    page.check("#group-2 [value=skip]")
    assert (shown(page.locator("#group-1 .follows img:last-child")) == unturned[:, :, ::-1]).all()
    assert (shown(page.locator("#group-1 label:has([value=as-is]) img")) == unturned[-4:]).all()
    assert page.locator("#command output").text_content() == "Repairs 170 images in 2 groups"
    result = run(*words(command(page, "Shell")), "--json")
    assert (result["changed"], result["groups"][0]["repair"]) == (170, "exact")
    assert_as_promised(page, result["out"])

    page.check("#group-2 [value=accept]")
    page.check("#group-1 [name=turn][value='']")
    page.check("#command [name=overwrite]")
    again = executed(command(page, "Python"))["repaired"]
    assert (str(again.out), again.findings.groups[0].repair) == (result["out"], "up-to-symmetry")
    assert_as_promised(page, again.out)
    for card in (page.locator("#group-2"), page.locator("#group-3")):
        repair = executed(card.locator("code").first.text_content())["repair"]
        assert all((repair(read_image(source / n)) == x).all() for n, x in promised(card).items())
    assert snapshot(source) == given


@pytest.mark.slow
def test_a_repairs_page_keeps_its_choices_and_its_copy(page, pages, results, run):
    first = results["repair"]
    opened(page, pages / "repair.html")
    assert_as_promised(page, first.out)
    line = words(command(page, "Shell"))
    assert line[4:] == [
        *("--findings", str(results["scan"].folder), "--skip", "stride-1", "--skip", "layout-1"),
        *("--orient", "permutation-1=mirror"),
    ]
    assert snapshot(run(*line, "--json")["out"]) == snapshot(first.out)


@pytest.mark.slow
def test_every_turn_and_order_is_shown_as_it_is_written(page, run):
    """Also for unequal sides, and for files that a viewer turns by their EXIF tag."""
    (tag := Image.Exif())[0x0112] = 6
    write_folder("in", {"plain": cifar()[0, :20]})
    write_folder("in", {"tagged": cifar()[1, :20]}, exif=tag)
    everything = tuple(each.name for each in (*TURNS[1:], *CHANNEL_ORDERS[1:]))
    fault = Hypothesis(Roll(3, 5), everything)
    found = planted_findings("in", {"it's $&": ([0], fault), "-b": ([1], fault)})
    opened(page, saved(found))
    page.check("#command [name=overwrite]")
    for turn, order in zip(TURNS, CHANNEL_ORDERS * 2, strict=False):
        for value in (turn.name, order.name):
            page.locator(f"[value={value}]").evaluate_all("(all) => all.forEach((e) => e.click())")
        result = run(*words(command(page, "Shell")), "--json")
        assert [group["repair"] for group in result["groups"]] == ["exact"] * 2
        for card in page.locator("section[data-action]").all():
            ((name, picture),) = promised(card).items()
            with Image.open(Path(result["out"], name)) as written:
                assert np.array_equal(ImageOps.exif_transpose(written), picture), (turn, name)
                repair = executed(card.locator("code").first.text_content())["repair"]
                assert np.array_equal(repair(read_image(Path("in", name))), written)

    page.check("#group-1 [value=as-is]")
    page.check("#group-1 [name=order][value='']")
    assert run(*words(command(page, "Shell")), "--json")["groups"][0]["repair"] == "up-to-symmetry"


def test_suspected_groups_wait_and_each_has_its_own_word_on_annotations(page, run):
    write_folder("in/images", cifar()[:2])
    Path("in/labels").mkdir()
    for k in range(2):
        Path(f"in/labels/{k}.txt").write_text("0 0.25 0.5 0.25 0.25\n")
    faults = {f"turn-{k + 1}": ([k], Turn("mirror")) for k in range(2)}
    opened(page, saved(planted_findings("in", faults, caveat="who knows", annotations="ask")))
    assert page.locator("#command output").text_content() == "Repairs nothing, and only copies"
    assert page.get_by_text("left as found if they cannot follow it").count() == 2
    assert snapshot(run(*words(command(page, "Shell")), "--json")["out"]) == snapshot("in")

    page.check("#command [name=overwrite]")
    page.check("#group-1 [value=move]")
    page.check("#group-2 [value=stay]")
    run(*words(command(page, "Shell")))
    assert_as_promised(page, "in-repaired")
    places = [float(Path(f"in-repaired/labels/{k}.txt").read_text().split()[1]) for k in range(2)]
    assert places == [0.75, 0.25]
    copy = snapshot("in-repaired")
    result = executed(command(page, "Python"))["repaired"]
    assert snapshot("in-repaired") == copy
    assert "annotations={'turn-1': 'move', 'turn-2': 'stay'}" in page_of(result).command.text


def test_a_raw_buffer_is_written_in_the_chosen_colours_or_not_at_all(page, pages, results, run):
    opened(page, pages / "buffer.html")
    page.check("[value=bgr]")
    out = run(*words(command(page, "Shell")), "--json")["out"]
    assert (read_image(out) == snapshots()[2]).all()
    (picture,) = promised(page.locator("#group-1")).values()
    assert np.abs(picture - snapshots()[2].astype(int)).mean() < 6  # the page's copy is lossy
    script, player, *_ = page.locator("#group-1 code").all_text_contents()
    data = np.fromfile(results["buffer"].origin.address, np.uint8)
    assert (executed(script)["repair"](data) == snapshots()[2]).all()
    assert shlex.split(player)[4::4] == ["bgr24", results["buffer"].origin.address]
    page.check("[value=skip]")
    assert Path(run(*words(command(page, "Shell")), "--json")["out"]).read_bytes() == data.tobytes()


@pytest.mark.slow
def test_a_notebooks_frame_follows_the_choices_in_the_users_own_names(page):
    photographs = PATCHED
    seen = ungarble.scan(photographs)
    page.goto("about:blank")
    page.set_content(seen._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator("#command[data-ready]").wait_for()
    code = frame.locator("#command code").text_content()
    assert (executed(code, photographs=photographs, seen=seen)["repaired"] == cifar()[:12]).all()
    frame.locator("td a").click()
    frame.locator("[value=skip]").check()
    code = frame.locator("#command code").text_content()
    assert (executed(code, photographs=photographs, seen=seen)["repaired"] == PATCHED).all()


@pytest.mark.slow
def test_python_runs_whichever_of_its_inputs_have_names(tmp_path):
    def repaired(code, **names):
        return np.array(executed(code, **names)["repaired"])

    found = ungarble.scan(iter(PATCHED), limit=8)
    assert (repaired(page_of(found).command.text, found=found) == cifar()[:8]).all()
    items, clean = list(PATCHED), cifar()[100:130]
    code = page_of(ungarble.scan(items, limit=8, reference=clean)).command.text
    assert code.endswith("(items, limit=8, reference=clean)")
    assert (repaired(code, items=items, clean=clean) == cifar()[:8]).all()
    np.save(tmp_path / "rows.npy", PATCHED.reshape(12, -1))
    code = page_of(ungarble.scan(tmp_path / "rows.npy", shape=(32, 32, 3))).command.text
    assert "shape='32x32x3'" in code
    assert (np.load(executed(code)["repaired"].out) == cifar()[:12].reshape(12, -1)).all()
    code = page_of(ungarble.scan(PATCHED.copy(), out=tmp_path / "found")).command.text
    assert "# Let `images` be the images that were scanned." in code
    assert (repaired(code, images=PATCHED) == cifar()[:12]).all()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("-a\nb's!.npy", ["--shape", "32x32x3", "--reference", "./-clean.npy", "--no-vision"]),
        ("b.npy", ["--axes", "nhwc", "--method", "spectral"]),
        ("c.bin", ["--shape", "16x32", "--pixel-format", "bgr24"]),
    ],
)
@pytest.mark.slow
def test_a_command_without_findings_keeps_the_options(run, monkeypatch, name, options):
    np.save("-clean.npy", cifar()[100:130])
    with Path(name).open("wb") as file:
        if name == "c.bin":
            file.write(cifar()[0, :16].tobytes())
        else:
            np.save(file, PATCHED.reshape(12, -1) if "--shape" in options else PATCHED)
    run("repair", f"./{name}", "-o", "first.npy", "--report", "page.html", *options)
    first, line = Path("first.npy").absolute(), words(first_command("page.html"))
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert {word for word in options if word.startswith("--")} <= {*line}
    assert Path(run(*line, "--json")["out"]).read_bytes() == first.read_bytes()


def test_a_known_image_becomes_an_orientation_in_the_command(tmp_path):
    damaged = Roll(3, 5).apply(cifar()[:4, :, ::-1])
    found = planted_findings(damaged, {"roll-1": (range(4), Hypothesis(Roll(3, 5), ("mirror",)))})
    result = ungarble.repair(damaged, found, known={"3": cifar()[3]}, out=tmp_path / "out.npy")
    again = executed(page_of(result).command.text, damaged=damaged, found=found)["repaired"]
    assert (np.load(again.out) == cifar()[:4]).all()
    assert {row["repair"] for row in read_csv(again.manifest)} == {"exact"}


def test_the_demos_page_has_a_command_for_its_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    twelve = np.concatenate([PATCHED[:6]] * 2)
    Demo(twelve, twelve, ungarble.scan(twelve), twelve).save(Path("scratch"), Path("demo"))
    Path("scratch").rename("demo")
    result = executed(first_command("demo/findings/report.html"))["repaired"]
    assert (np.load(result.out)[:6] == cifar()[:6]).all()


def test_the_names_of_a_library_that_displays_a_result_are_not_the_users():
    library = compile("page = obj._repr_html_()", "/lib/site-packages/notebook.py", "exec")
    mine = planted_findings(PATCHED, {"roll-1": ([0], Roll(1, 1))})
    exec(library, names := {"obj": mine})
    assert "ungarble.repair(PATCHED, mine)" in names["page"]


def test_a_rival_is_previewed_chosen_and_oriented_on_the_page(page, run):
    write_folder("in", rolled := Roll(0, 9).apply(cifar()[:4]))
    rivals = (Hypothesis(Roll(0, 9), ("mirror",)), Hypothesis(Negative()))
    faults = {"roll-1": (range(4), Hypothesis(Roll(0, 5), ("bgr",)))}
    opened(page, saved(planted_findings("in", faults, rivals=rivals)))
    previews = [shown(page.locator(f"label:has([name=rival][value='{k}']) img")) for k in range(3)]
    assert np.array_equal(previews, [Roll(0, 5).undo(rolled), cifar()[:4], ~rolled])
    assert page.locator("form.turn").is_hidden()

    page.check("[value=bgr]")
    page.check("[name=rival][value='1']")
    page.check("[value=mirror]")
    assert page.locator("form.order").is_hidden()
    line = words(command(page, "Shell"))
    assert line[-4:] == ["--rival", "roll-1=1", "--orient", "roll-1=mirror"]
    result = run(*line, "--json", "--report", "done.html")
    assert result["groups"][0]["repair"] == "estimated"
    assert_as_promised(page, result["out"])
    repair = executed(page.locator("#group-1 code").first.text_content())["repair"]
    assert (repair(rolled[0]) == cifar()[0, :, ::-1]).all()

    opened(page, Path("done.html"))
    assert words(command(page, "Shell")) == words(first_command("done.html"))
    assert words(command(page, "Shell"))[-4:] == line[-4:]
    assert_as_promised(page, result["out"])
    page.check("[name=rival][value='2']")
    assert_as_promised(page, executed(command(page, "Python"))["repaired"].out)


def test_a_rival_that_moves_labelled_images_waits_for_a_word_on_them(page, run):
    write_folder("in/images", cifar()[:1])
    Path("in/labels").mkdir()
    Path("in/labels/0.txt").write_text("0 0.25 0.5 0.25 0.25\n")
    faults, rivals = {"negative-1": ([0], Negative())}, (Hypothesis(Turn("mirror")),)
    opened(page, saved(planted_findings("in", faults, rivals=rivals)))
    assert page.locator("[value=move]").is_hidden()
    page.check("[name=rival][value='1']")
    assert page.locator("[value=accept]").is_hidden()
    assert page.locator("[value=skip]").is_checked()
    page.check("[value=move]")
    out = run(*words(command(page, "Shell")), "--json")["out"]
    assert_as_promised(page, out)
    assert float(Path(out, "labels/0.txt").read_text().split()[1]) == 0.75
