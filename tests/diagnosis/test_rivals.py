"""A repair that comes close is named, saved, and applied if the user chooses it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from skimage import data as samples

import ungarble
from tests.diagnosis.test_annotations import MASKS, PICTURES, ROLL, assert_in_line, data_set, moved
from tests.files import read_csv, read_image, snapshot, write_folder
from tests.planted import same
from tests.real import cifar
from tests.report.using import planted_findings
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.findings.storage import write_findings
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.rivals import keep_displaced, trim_rivals
from ungarble.transforms import Negative, Raw, Roll, Turn
from ungarble.transforms.pixel_formats import pixel_format

ORIGINAL = cifar()[:6]
ROLLED = Roll(0, 9).apply(ORIGINAL)
RIVALS = (Hypothesis(Roll(0, 9), ("mirror",)), Hypothesis(Turn("flip"), doubt="who knows"))


def contested(images=ROLLED, count=6, fault=None, rivals=RIVALS, **fields):
    """Make findings whose one group has a wrong repair, and the right one as its first rival."""
    faults = {"roll-1": (range(count), fault or Roll(0, 8))}
    return planted_findings(images, faults, rivals=rivals, **fields)


def test_rivals_are_named_with_code_that_runs():
    first, second = contested().as_json()["groups"][0]["rivals"]
    assert first.keys() == {"summary", "code"}
    assert "9 columns" in first["summary"]
    assert "upside down" in second["summary"]
    assert same(eval(first["code"], {"np": np, "x": ROLLED[0]}), ORIGINAL[0])


def test_three_distinct_rivals_are_kept():
    rolls = [Hypothesis(Roll(0, right)) for right in (1, 2, 1, 2, 3, 4, 5)]
    (group,) = trim_rivals([Group("", np.arange(1), rolls[0], rivals=tuple(rolls[1:]))])
    assert [rival.transform.right for rival in group.rivals] == [2, 3, 4]


def test_a_repair_that_its_rival_displaces_becomes_a_rival():
    before = Group("", np.arange(1), Hypothesis(Roll(0, 8)), rivals=RIVALS)
    (group,) = keep_displaced([before], [replace(before, hypothesis=RIVALS[0])])
    assert group.rivals == (before.hypothesis, RIVALS[1])


@pytest.mark.parametrize(
    "options", [{}, {"orient": {"roll-1": "as-is"}}, {"known": {"0": ORIGINAL[0]}}]
)
@pytest.mark.parametrize("caveat", ["", "clean images can look like this too"])
def test_a_chosen_rival_is_applied_and_never_exact(options, caveat, tmp_path):
    findings, out = contested(caveat=caveat), tmp_path / "out.npy"
    result = ungarble.repair(ROLLED, findings, rival={"roll-1": 1}, out=out, **options)
    assert same(np.load(out), ORIGINAL)
    assert result.findings.groups[0].repair == "estimated"
    assert {row["repair"] for row in read_csv(result.manifest)} == {"estimated"}


@pytest.mark.parametrize(
    ("rival", "message"),
    [
        ({"roll-1": 0}, "no rival 0: it has 2 rivals"),
        ({"roll-1": 3}, "no rival 3"),
        ({"roll-1": True}, "no rival True"),
        ({"roll-1": "1"}, "no rival '1'"),
        ({"roll-2": 1}, "there is no group"),
        ("roll-1", "a number for each group"),
    ],
)
def test_a_rival_that_does_not_exist_is_refused(rival, message):
    with pytest.raises(ungarble.InputError, match=message):
        ungarble.repair(ROLLED, contested(), rival=rival)


def test_rivals_are_saved_chosen_by_the_command_and_overwritten(run):
    np.save("in.npy", ROLLED)
    write_findings(contested("in.npy"), Path("found"))
    assert ungarble.load_findings("found").groups[0].rivals == RIVALS
    command = ("repair", "in.npy", "-o", "out.npy", "--findings", "found", "--rival")
    assert "GROUP=NUMBER" in run(*command, "roll-1", status=2)
    assert "roll-1, rival 1 (chosen): The image was rolled" in run(*command, "roll-1=1")
    assert same(np.load("out.npy"), ORIGINAL)

    Path("found/rivals/mine.txt").touch()
    assert "would lose" in run("scan", "in.npy", "-o", "found", "--overwrite", status=2)
    Path("found/rivals/mine.txt").unlink()
    run("scan", "in.npy", "-o", "found", "--overwrite", status=1)


def test_an_image_that_the_rival_does_not_fit_is_left_and_listed(tmp_path):
    write_folder(tmp_path / "in", [ROLLED[0], ROLLED[1, ..., 0]])
    rivals = (Hypothesis(ungarble.transforms.ChannelOrder("bgr")),)
    findings = contested(tmp_path / "in", 2, rivals=rivals)
    result = ungarble.repair(tmp_path / "in", findings, rival={"roll-1": 1}, out=tmp_path / "out")
    assert (result.changed, list(result.left)) == (1, [1])
    assert "Rival 1" in ungarble.report.to_html(result)


@pytest.mark.parametrize(
    ("fault", "told"), [(Negative(), ""), (Roll(9, 0), "move"), (ROLL, "stay")]
)
@pytest.mark.parametrize("drawn_on_damage", [False, True])
def test_masks_follow_the_rival_whatever_they_did_under_the_repair(
    fault, told, drawn_on_damage, tmp_path
):
    masks = moved(ROLL, MASKS) if drawn_on_damage else MASKS
    source = data_set(tmp_path / "in", ROLL.apply(PICTURES), masks)
    findings = contested(source, 4, fault, (Hypothesis(ROLL),), annotations=told)
    result = ungarble.repair(source, findings, rival={"roll-1": 1}, out=tmp_path / "out")
    assert result.findings.groups[0].annotations == ("move" if drawn_on_damage else "stay")
    assert_in_line(tmp_path / "out", tmp_path)


def test_each_image_goes_by_its_own_mask_under_a_rival(tmp_path):
    masks = np.concatenate([moved(ROLL, MASKS[:2]), MASKS[2:]])
    source = data_set(tmp_path / "in", ROLL.apply(PICTURES), masks)
    findings = contested(source, 4, Negative(), (Hypothesis(ROLL),))
    ungarble.repair(source, findings, rival={"roll-1": 1}, out=tmp_path / "out")
    assert_in_line(tmp_path / "out", tmp_path)


def test_labels_block_a_rival_that_moves_pixels_until_the_user_says(tmp_path):
    source = data_set(tmp_path / "in", ROLL.apply(PICTURES), moved(ROLL, MASKS), with_masks=False)
    findings = contested(source, 4, Negative(), (Hypothesis(ROLL),))
    options = {"rival": {"roll-1": 1}, "out": tmp_path / "out"}
    with pytest.raises(ungarble.InputError, match="add --annotations move"):
        ungarble.repair(source, findings, **options)
    ungarble.repair(source, findings, annotations="move", **options)
    assert_in_line(tmp_path / "out", tmp_path)


def test_labels_do_not_block_a_rival_that_moves_nothing(tmp_path):
    source = data_set(tmp_path / "in", ~PICTURES, MASKS, with_masks=False)
    findings = contested(source, 4, ROLL, (Hypothesis(Negative()),), annotations="ask", caveat="?")
    ungarble.repair(source, findings, rival={"roll-1": 1}, annotations="move", out=tmp_path / "out")
    assert same(read_image(tmp_path / "out/images/0.png"), PICTURES[0])
    assert snapshot(tmp_path / "out/labels") == snapshot(source / "labels")


def test_the_twin_of_a_yuv_buffer_is_its_first_rival_for_any_number_of_frames(tmp_path):
    picture = samples.coffee()[None, ::2, ::2][:, :144, :176]
    dump = (raw := Raw.of(pixel_format("nv21"), 144, 176)).apply(picture)
    for frames in (1, 2):
        (tmp_path / f"{frames}.raw").write_bytes(dump.tobytes() * frames)
    findings = ungarble.scan(tmp_path)
    twins = [group.rivals[0].transform for group in findings.groups]
    assert [(each.pixel_format, each.frames) for each in twins] == [("nv21", 1), ("nv21", 2)]
    assert {group.confidence for group in findings.groups} == {None}
    assert same(ungarble.repair(tmp_path, findings, rival={"raw-1": 1})[0], raw.undo(dump)[0])
    told = ungarble.scan(dump.tobytes(), pixel_format="nv21").groups[0]
    assert {rival.transform.pixel_format for rival in told.rivals} <= {"nv21"}


def test_a_buffer_that_another_reading_fits_nearly_as_well_has_that_rival():
    buffers = (x[:120, :160].tobytes() for x in (samples.camera(), samples.moon(), samples.coins()))
    groups = [ungarble.scan(data + bytes(7)).groups[0] for data in buffers]
    assert any(group.rivals for group in groups)
    for group in (group for group in groups if group.rivals):
        assert group.repair != "exact"
        assert group.hypothesis.rival in [f"that {r.transform.describe()}" for r in group.rivals]
