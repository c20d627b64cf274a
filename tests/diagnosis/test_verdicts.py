"""A guess is never called exact, and a doubtful repair waits for the user."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from skimage import data as samples

import ungarble
from tests import foreign, rivals
from tests.files import read_csv, snapshot, write_folder
from tests.planted import same
from tests.real import cifar, frozen

COFFEE = frozen(samples.coffee()[::2, ::2][:192, :256].copy())
PILOT = frozen(samples.astronaut()[::2, ::2][:224, :240].copy())
MOSTLY_BGR = frozen(np.concatenate([cifar()[:200], cifar()[200:, ..., ::-1]]))


def outcome(damaged, **options):
    findings = ungarble.scan(damaged, **options)
    return [group.repair for group in findings.groups], ungarble.repair(damaged, findings)


@pytest.mark.parametrize("photograph", [COFFEE, PILOT], ids=["coffee", "pilot"])
@pytest.mark.parametrize("make", rivals.RIVALS)
@pytest.mark.slow
def test_a_near_miss_is_not_called_exact(make, photograph):
    original, damaged = make(photograph)
    verdicts, (repaired,) = outcome([damaged])
    assert same(repaired, original) or "exact" not in verdicts


@pytest.mark.parametrize(
    ("make", "verdict"),
    [
        (rivals.offset_of_whole_pixels, "exact"),
        (rivals.roll_of_columns, "exact"),
        (rivals.hounsfield_units_unsigned, "exact"),
        (rivals.grey_in_fortran_order, "up-to-symmetry"),
        (rivals.grid_of_patches_transposed, "up-to-symmetry"),
    ],
)
def test_rivals_are_told_apart_as_far_as_they_can_be(make, verdict):
    original, damaged = make(PILOT)
    verdicts, (repaired,) = outcome([damaged])
    assert verdicts == [verdict]
    assert same(repaired, original) or (
        verdict != "exact" and same(repaired.swapaxes(0, 1), original)
    )


@pytest.mark.parametrize("photograph", [COFFEE, PILOT], ids=["coffee", "pilot"])
@pytest.mark.slow
def test_differences_are_a_predictor_and_not_a_picture_with_the_wrong_sign(photograph):
    findings = ungarble.scan(images := [foreign.png_filter_left_in(photograph)])
    assert [group.fault for group in findings.groups] == ["predictor"]
    assert same(ungarble.repair(images, findings)[0], photograph)


def test_a_grey_picture_read_as_colour_is_not_cut_into_planes():
    assert outcome([rivals.grey_read_as_rgb(COFFEE)[1]])[0] == ["partial"]


def test_an_image_does_not_join_the_group_of_a_nearby_roll():
    originals = [COFFEE[k : k + 150, 4 * k : 4 * k + 200] for k in range(6)]
    damaged = [np.roll(x, (30, 31, 37)[k // 2], axis=1) for k, x in enumerate(originals)]
    findings = ungarble.scan(damaged)
    assert sorted(group.indices.tolist() for group in findings.groups) == [[0, 1], [2, 3], [4, 5]]
    assert all(map(same, ungarble.repair(damaged, findings), originals))


def test_bytes_scaled_again_are_not_taken_for_a_negative():
    damaged = (cifar()[:100].astype(int) * 255 % 256).astype("u1")
    verdicts, repaired = outcome(damaged, reference=cifar()[100:])
    assert verdicts == ["exact"]
    assert same(repaired, cifar()[:100])


@pytest.mark.parametrize(
    "damage",
    [
        foreign.spiral_order,
        foreign.dct_coefficients,
        foreign.png_filter_undone_twice,
        foreign.repeating_key,
    ],
)
@pytest.mark.slow
def test_a_garbled_picture_is_reported_even_if_no_family_explains_it(damage):
    findings = ungarble.scan(images := [PILOT, damage(COFFEE)])
    (group,) = findings.groups
    assert (group.indices.tolist(), group.repair) == ([1], "none")
    assert group.fault in ("unknown", "noise")
    assert group.log_odds > 3
    assert group.confidence > 0.5
    assert all(map(same, ungarble.repair(images, findings), images))


def test_the_majority_is_no_proof():
    findings = ungarble.scan(MOSTLY_BGR)
    (group,) = (group for group in findings.groups if group.transform)
    assert (group.fault, group.repair) == ("channel-order", "suspected")
    assert group.indices.min() >= 200
    assert same(ungarble.repair(MOSTLY_BGR, findings), MOSTLY_BGR)
    accepted = ungarble.repair(MOSTLY_BGR, findings, accept=group.name)
    assert same(accepted[group.indices], cifar()[group.indices])


@pytest.mark.slow
def test_a_repaired_group_is_not_recoloured_to_match_a_wrong_majority():
    damaged = cifar()[..., ::-1].copy()
    damaged[:200] = cifar()[:200].transpose(0, 3, 1, 2).reshape(-1, 32, 32, 3)
    assert same(ungarble.repair(damaged)[:200], cifar()[:200])


def test_a_suspected_repair_needs_accept_on_the_command_line(run):
    np.save("in.npy", MOSTLY_BGR)
    assert "--accept channel-order-1" in run("scan", "in.npy", "-o", "found", status=1)
    saved = json.loads(Path("found/findings.json").read_text())
    assert (saved["version"], saved["examined"]) == (4, 1000)
    assert "--accept channel-order-1" in Path("found/report.html").read_text(encoding="utf-8")
    repair = ("repair", "in.npy", "--findings", "found", "-o")

    assert run(*repair, "kept.npy", "--json")["changed"] == 0
    assert Path("kept.npy").read_bytes() == Path("in.npy").read_bytes()
    assert read_csv("kept.npy.manifest.csv")[-1]["repair"] == "suspected"
    assert "add --accept" in run(*repair, "no.npy", "--only", "channel-order-1", status=2)

    result = run(*repair, "out.npy", "--accept", "channel-order-1", "--json")
    assert (result["changed"] > 780, result["groups"][0]["repair"]) == (True, "exact")
    assert 0.5 < result["groups"][0]["confidence"] <= 1


@pytest.mark.slow
def test_a_group_without_a_repair_cannot_be_accepted():
    images = [foreign.spiral_order(COFFEE)]
    findings = ungarble.scan(images)
    with pytest.raises(ungarble.InputError, match="has no repair to accept"):
        ungarble.repair(images, findings, accept=[findings.groups[0].name])


def test_the_evidence_of_a_group_is_saved_with_it(tmp_path):
    (group,) = ungarble.scan([np.roll(COFFEE, 40, axis=1)], out=tmp_path / "found").groups
    evidence = group.evidence
    assert evidence.odds_before > 0 > evidence.odds_after
    assert evidence.major_cut_contrast > 0.2 > evidence.major_join_contrast
    (loaded,) = ungarble.load_findings(tmp_path / "found").groups
    np.testing.assert_array_equal(loaded.evidence, evidence)
    assert loaded.confidence == pytest.approx(group.confidence, abs=1e-4)


@pytest.mark.parametrize(("suffix", "changed"), [(".tif", 1), (".png", 0), (".pgm", 0)])
def test_signed_samples_are_written_only_to_a_format_that_has_them(suffix, changed, tmp_path):
    original, damaged = rivals.hounsfield_units_unsigned(PILOT)
    write_folder(tmp_path / "in", [damaged], suffix)
    result = ungarble.repair(tmp_path / "in", out=tmp_path / "out")
    assert result.changed == changed
    if changed:
        assert same(tifffile.imread(tmp_path / "out" / "0.tif"), original)
    else:
        assert "int16" in result.findings.skipped[0].reason
        assert snapshot(tmp_path / "out") == snapshot(tmp_path / "in")
