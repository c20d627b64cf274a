"""Jigsaws, linear maps, rolled lines and shuffles within blocks are undone from one picture."""

import io

import numpy as np
import pytest
from PIL import Image
from skimage import data as samples

import ungarble
from tests import scrambles
from tests.planted import scramble
from tests.real import cifar, snapshots
from tests.scrambles import list_turns, score_tiles, shuffle_tiles
from ungarble.diagnosis.faults.permutation.keys import find_key
from ungarble.report import to_html

COFFEE, CAT = samples.coffee()[::2, ::2], samples.chelsea()[50:250, 100:300]


def make_rng(seed=0):
    return np.random.default_rng(seed)


def diagnose(damaged):
    """Return the one group, and the repair. Any code that the group has must give the same."""
    (group,) = (findings := ungarble.scan([damaged], vision=False)).groups
    (repaired,) = ungarble.repair([damaged], findings)
    if group.script and group.repair != "suspected":
        exec(group.script, module := {})
        assert np.array_equal(module["repair"](np.asarray(damaged)), repaired)
    return group, np.asarray(repaired)


@pytest.mark.parametrize(
    ("sides", "ragged"),
    [((20, 20), False), ((23, 23), False), ((23, 23), True), ((18, 40), True), ((60, 70), False)],
)
def test_tiles_are_put_back_with_their_margins(sides, ragged):
    group, repaired = diagnose(shuffle_tiles(COFFEE, *sides, rng=make_rng(), ragged=ragged))
    assert group.fault == "tiles"
    assert score_tiles(repaired, COFFEE, *sides) >= 0.95
    assert group.repair != "exact" or np.array_equal(repaired, COFFEE)


def test_a_perfect_solution_is_exact():
    assert diagnose(shuffle_tiles(CAT, 20, rng=make_rng()))[0].repair == "exact"


def test_a_margin_may_lie_at_the_top_and_left():
    damaged = shuffle_tiles(COFFEE[::-1, ::-1], 23, rng=make_rng())[::-1, ::-1]
    assert np.array_equal(diagnose(damaged)[1], COFFEE)


@pytest.mark.slow
def test_more_than_a_thousand_tiles():
    original = samples.chelsea()[:300, :450]
    assert (
        score_tiles(diagnose(shuffle_tiles(original, 10, rng=make_rng()))[1], original, 10) > 0.98
    )


def test_tiles_are_put_back_after_jpeg():
    damaged = shuffle_tiles(CAT, 25, rng=make_rng())
    given = Image.open(io.BytesIO(scrambles.save_as_jpeg(damaged, 80)))
    (group,) = ungarble.scan([given], vision=False).groups
    assert group.repair == "partial"
    assert np.array_equal(group.transform.undo(damaged[None])[0], CAT)


@pytest.mark.parametrize(
    "damage",
    [
        lambda x: scrambles.shuffle_strips(x, 7, make_rng()),
        lambda x: scrambles.reverse_strips(x, 7),
    ],
)
def test_uneven_strips_are_put_back_but_not_exact(damage):
    group, _ = diagnose(damaged := damage(COFFEE))
    assert group.fault == "tiles" and group.repair in ("estimated", "suspected")
    assert np.array_equal(group.transform.undo(damaged[None])[0], COFFEE)


def test_rotated_tiles_leave_the_turn_open():
    group, repaired = diagnose(shuffle_tiles(CAT, 20, rng=make_rng(), pose=scrambles.rotate))
    assert (group.repair, "rotated" in group.summary) == ("up-to-symmetry", True)
    assert any(np.array_equal(each, CAT) for each in list_turns(repaired))


def test_a_margin_settles_the_turn_of_rotated_tiles():
    damaged = shuffle_tiles(CAT, 23, rng=make_rng(), pose=scrambles.rotate)
    assert np.array_equal(diagnose(damaged)[1], CAT)


@pytest.mark.slow
def test_tiles_may_be_mirrored_negated_and_recoloured():
    group, repaired = diagnose(shuffle_tiles(CAT, 25, rng=make_rng(), pose=scrambles.encrypt))
    assert ("negated-tiles+tiles" in group.fault, group.repair) == (True, "estimated")
    options = (np.sort(x, axis=2) for turn in list_turns(repaired) for x in (turn, ~turn))
    assert any(np.array_equal(each, np.sort(CAT, axis=2)) for each in options)


def make_flat_jigsaw():
    original = CAT.copy()
    original[:20, 40:120] = 200
    original[8:12, 48:52] = original[5:9, 85:89] = 0
    return original, shuffle_tiles(original, 20, rng=make_rng())


def test_tiles_in_doubt_are_counted_and_marked():
    (group,) = (findings := ungarble.scan([make_flat_jigsaw()[1]], vision=False)).groups
    assert group.repair == "estimated"
    assert {2, 4} <= {*group.transform.doubtful} <= {*range(20)}
    assert "that are in doubt" in to_html(findings)


def test_a_known_original_settles_the_tiles_in_doubt():
    original, damaged = make_flat_jigsaw()
    assert np.array_equal(ungarble.repair([damaged], known={"0": original})[0], original)


def test_a_contact_sheet_and_a_tiling_texture_are_not_changed():
    sheet = np.vstack([np.hstack(row) for row in cifar()[:48].reshape(6, 8, 32, 32, 3)])
    for image in (sheet, np.tile(samples.brick()[:64, :64], (4, 4))):
        assert np.array_equal(ungarble.repair([image])[0], image)


@pytest.mark.parametrize("rounds", [1, 7])
def test_a_cat_map_is_named_with_its_rounds(rounds):
    group, repaired = diagnose(scrambles.map_linearly(CAT, [[1, 1], [1, 2]], rounds))
    assert (group.fault, group.repair) == ("linear-map", "exact")
    assert f"{rounds} round" in group.summary
    assert np.array_equal(repaired, CAT)


def test_any_linear_map_is_undone_up_to_a_symmetry():
    group, repaired = diagnose(scrambles.map_linearly(CAT, [[17, 30], [9, 61]], shift=(40, 93)))
    assert group.repair == "up-to-symmetry"
    assert any(np.array_equal(each, CAT) for each in list_turns(repaired))


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 0, 2)])
def test_rolled_lines_are_aligned_but_not_exact(axes):
    damaged = scrambles.roll_rows(CAT.transpose(axes), 200, make_rng()).transpose(axes)
    group, repaired = diagnose(damaged)
    assert (group.fault, group.repair) == ("rolled-lines", "estimated")
    assert (repaired == CAT).mean() > 0.98


def test_rows_and_columns_may_both_be_shuffled():
    original = CAT
    damaged = make_rng().permutation(make_rng(1).permutation(original), axis=1)
    (group,) = ungarble.scan([damaged], vision=False).groups
    assert any(
        np.array_equal(x, original) for x in list_turns(group.transform.undo(damaged[None])[0])
    )


@pytest.mark.parametrize("side", [4, 8])
def test_a_shuffle_within_blocks_is_found_from_one_picture(side):
    order = make_rng().permutation(side**2)
    rows = [
        [x.reshape(-1, 3)[order].reshape(x.shape) for x in row] for row in scrambles.cut(CAT, side)
    ]
    group, repaired = diagnose(np.vstack([np.hstack(row) for row in rows]))
    assert (group.fault, np.array_equal(repaired, CAT)) == ("block-shuffle", True)


@pytest.mark.parametrize("combine", [lambda x, key: x, np.bitwise_xor, np.add])
def test_known_pairs_reveal_a_shuffle_and_a_key_that_the_scan_could_not(combine):
    originals = cifar()[:5]
    damaged = combine(
        scramble(originals, 0), make_rng().integers(256, size=(32, 32, 3), dtype="u1")
    )
    known = {str(k): originals[k] for k in range(4)}
    assert np.array_equal(ungarble.repair(damaged, known=known)[4], originals[4])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("combine", "count", "verdict", "error"),
    [(np.bitwise_xor, 250, "estimated", 1), (np.add, 250, "suspected", 10)],
)
def test_a_key_on_top_of_a_shuffle_is_inferred_and_pairs_settle_it(combine, count, verdict, error):
    originals, key = cifar()[:count], make_rng().integers(256, size=(32, 32, 3), dtype="u1")
    (group,) = (findings := ungarble.scan(damaged := combine(scramble(originals, 0), key))).groups
    assert (group.fault, group.repair, group.count) == ("permutation+pixel-key", verdict, count)
    repairs = zip(*map(list_turns, group.transform.undo(damaged)), strict=True)
    assert min(np.abs(np.int16(each) - originals).mean() for each in repairs) < error
    known = {str(k): originals[k] for k in range(4)}
    settled = ungarble.repair(damaged, findings, known=known, accept=[group.name])
    assert np.array_equal(settled, originals)


def test_noise_and_plain_shuffles_have_no_key():
    assert not find_key(make_rng().integers(256, size=(100, 32, 32, 3), dtype="u1"))
    assert not find_key(scramble(cifar()[:100], 0))


def test_too_few_known_pairs_are_refused():
    originals = cifar()[:5, ..., :1]
    with pytest.raises(ungarble.InputError, match="open: give more"):
        ungarble.repair(scramble(originals, 0), known={"0": originals[0]})


@pytest.mark.slow
def test_the_frames_of_a_video_share_their_shuffle(tmp_path):
    av = pytest.importorskip("av")
    shots = [x[30:, 20:] for x in snapshots()]
    frames = np.stack([x[3 * k : 3 * k + 48, 6 * k : 6 * k + 64] for x in shots for k in range(9)])
    with av.open(path := tmp_path / "a.mkv", "w") as video:
        stream = video.add_stream("ffv1", 25, width=64, height=48, pix_fmt="bgr0")
        for frame in (*map(av.VideoFrame.from_ndarray, scramble(frames, 0)), None):
            video.mux(stream.encode(frame))
    (group,) = ungarble.scan(path, vision=False).groups
    assert (group.fault, group.count) == ("permutation", 72)
    assert any(
        np.array_equal(x, frames[0])
        for x in list_turns(group.transform.undo(scramble(frames, 0))[0])
    )


@pytest.mark.slow
def test_a_table_that_is_mostly_in_doubt_is_not_applied():
    pan = np.stack([COFFEE[k : k + 48, 3 * k : 3 * k + 64] for k in range(70)])
    (group,) = ungarble.scan(scramble(pan, 0), vision=False).groups
    assert (group.fault, group.repair) == ("permutation", "suspected")


@pytest.mark.slow
def test_the_real_jigsaw_and_cat_map_are_applied(data):
    for name, words in (("jigsaw.jpg", "a 21x20 grid"), ("cat_map.png", "modulo 250")):
        (group,) = ungarble.scan(data / "wild" / name, vision=False).groups
        assert words in group.summary
        assert group.repair in ("partial", "up-to-symmetry")
