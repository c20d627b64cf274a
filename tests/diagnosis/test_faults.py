"""Faults that have a formula."""

import numpy as np
import pytest
from einops import rearrange
from PIL import Image
from skimage import data as samples

import ungarble
from tests import foreign, planted
from tests.files import read_csv, write_folder
from tests.planted import EXACT, PARTIAL, same, scramble
from tests.real import cifar, frozen, grey

CAT = frozen(samples.chelsea()[::2, ::2][:149, :223].copy())  # both sides are prime
COFFEE = frozen(samples.coffee()[::2, ::2][:192, :256].copy())
PILOT = frozen(samples.astronaut()[::3, ::3][:160, :128].copy())


def diagnose(*damaged):
    """The one group of these images, and their repair. Its code must give the same repair."""
    findings = ungarble.scan(damaged := [frozen(np.ascontiguousarray(x)) for x in damaged])
    (group,) = findings.groups
    repaired = ungarble.repair(damaged, findings)
    for index in group.indices if group.code else ():
        names = {"x": damaged[index], "np": np, "rearrange": rearrange}
        assert same(eval(group.code, names), repaired[index])
    return group, repaired


@pytest.mark.parametrize("name", EXACT)
def test_one_photograph_is_enough(name):
    fit, damage = EXACT[name]
    group, (repaired,) = diagnose(damage(fit(CAT)))
    assert same(repaired, fit(CAT))
    assert group.repair == "exact"
    assert group.code


@pytest.mark.parametrize(
    "name", ["Fortran order", "patches", "Morton order", "long offset", "interlaced", "byte order"]
)
def test_grey_photographs_are_repaired_too(name):
    fit, damage = EXACT[name]
    original = fit(grey(COFFEE))
    assert same(diagnose(damage(original))[1][0], original)


@pytest.mark.parametrize("name", PARTIAL)
@pytest.mark.slow
def test_what_was_destroyed_makes_a_repair_partial(name):
    damage, best = PARTIAL[name]
    group, (repaired,) = diagnose(damage(CAT))
    assert (group.fault, group.repair) == (name, "partial")
    assert (repaired == best(CAT)).mean() > (0.12 if name == "float-bytes" else 0.97)


@pytest.mark.parametrize(
    "damage",
    [
        lambda x: x.ravel()[: 149 * 220 * 3].reshape(149, 220, 3),
        lambda x: np.concatenate(
            [np.random.default_rng(0).integers(256, size=54, dtype="u1"), x.ravel()[:-54]]
        ).reshape(x.shape),
        lambda x: np.where(
            np.arange(149)[:, None, None] % 2, np.pad(x, ((0, 0), (4, 0), (0, 0)))[:, :-4], x
        ),
    ],
)
def test_samples_pushed_out_of_the_frame_are_not_called_exact(damage):
    group, (repaired,) = diagnose(damage(CAT))
    assert group.repair == "partial"
    assert (repaired[:140, :200] == CAT[:140, :200]).all()


def test_padding_is_counted_in_bytes():
    original = planted.sixteen_bits(grey(CAT))
    group, (repaired,) = diagnose(planted.padded(original.view("u1"), 3).view("u2"))
    assert "3 bytes" in group.summary
    assert (repaired[:140] == original[:140]).all()


@pytest.mark.parametrize("seed", range(3))
def test_an_unfamiliar_order_of_bits_is_found_and_may_be_transposed(seed):
    original = COFFEE[:64, 96:160]
    order = np.random.default_rng(seed).permutation(12)
    group, (repaired,) = diagnose(
        original.reshape(*[2] * 12, 3).transpose(*order, 12).reshape(64, 64, 3)
    )
    assert (group.repair, group.hypothesis.open) == ("up-to-symmetry", ("transpose",))
    assert same(repaired, original) or same(repaired.swapaxes(0, 1), original)


ONLY_SUSPECTED = pytest.mark.xfail(
    reason="the decision has too little trust in these two faults to apply them", strict=True
)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("sign bit", "planar as interleaved"),
        ("byte order", "sides swapped"),
        ("fftshift", "planar as interleaved"),
        pytest.param("fields swapped", "header offset", marks=ONLY_SUSPECTED),
        pytest.param("planar as interleaved", "header offset", marks=ONLY_SUSPECTED),
    ],
)
@pytest.mark.slow
def test_two_faults_are_undone_in_turn(first, second):
    original = EXACT[first][0](COFFEE)
    group, (repaired,) = diagnose(EXACT[second][1](EXACT[first][1](original)))
    assert same(repaired, original)
    assert group.fault.count("+") == 1


@pytest.mark.parametrize(
    "damage",
    [
        EXACT["planar as interleaved"][1],
        EXACT["sides swapped"][1],
        EXACT["fftshift"][1],
        planted.patches,
        lambda x: planted.tiles(x, 4, 8),
        lambda x: x.reshape(4, len(x) // 4, 2, -1, 3).swapaxes(1, 2).reshape(x.shape),
    ],
)
@pytest.mark.slow
def test_photographs_of_mixed_sizes_share_one_formula(damage):
    originals = [planted.cropped(CAT, 8), COFFEE, PILOT]
    group, repaired = diagnose(*map(damage, originals))
    assert (group.count, group.repair) == (3, "exact")
    assert all(map(same, repaired, originals))


@pytest.mark.slow
def test_rows_aligned_to_four_bytes_are_one_fault_at_any_width():
    group, _ = diagnose(
        *(planted.padded(x, -x[0].size % 4) for x in (CAT, COFFEE[:, :254], PILOT[:, :125]))
    )
    assert (group.count, "multiple of 4 bytes" in group.summary) == (3, True)


def test_each_image_may_have_an_offset_of_its_own():
    originals = [CAT, COFFEE, PILOT]
    repaired = ungarble.repair(
        [np.roll(x, k) for x, k in zip(originals, (30, 34, 999), strict=True)]
    )
    assert all(map(same, repaired, originals))


@pytest.mark.parametrize(("grid", "symmetry"), [((192, 1), "flip"), ((1, 256), "mirror")])
@pytest.mark.slow
def test_shuffled_lines_come_back_up_to_their_direction(grid, symmetry):
    originals = np.stack(
        [COFFEE, np.array(Image.fromarray(CAT).resize((256, 192))), COFFEE[::-1, ::-1]]
    )
    group, repaired = diagnose(*(planted.tiles(x, *grid) for x in originals))
    assert group.hypothesis.open == (symmetry,)
    assert planted.placed(np.stack(repaired), originals) > 0.98
    alone, (repaired,) = diagnose(planted.tiles(COFFEE, *grid))
    assert alone.repair == "estimated" or planted.placed(repaired[None], COFFEE[None]) == 1


def test_a_repair_that_leaves_a_part_garbled_is_not_exact():
    for picture in (CAT, COFFEE):
        garbled = picture.copy()
        np.random.default_rng(0).shuffle(garbled[: len(picture) // 4].reshape(-1, 3))
        findings = ungarble.scan([EXACT["planar as interleaved"][1](garbled)])
        assert [group.repair == "exact" for group in findings.groups] == [False]


def make_alike_tiles():
    original = COFFEE.copy()
    original[:60, :210] = 255
    original[20:24, 20:24] = 0  # a speck inside one of three white tiles
    return planted.tiles(original)


@pytest.mark.xfail(reason="a rival that differs in one speck makes it `suspected`", strict=True)
def test_tiles_that_could_trade_places_are_a_guess():
    assert diagnose(make_alike_tiles())[0].repair == "estimated"


def test_tiles_that_could_trade_places_are_not_exact_and_have_a_rival():
    (group,) = ungarble.scan([make_alike_tiles()]).groups
    assert (group.fault, group.repair) in [("tiles", "estimated"), ("tiles", "suspected")]
    assert group.rivals


@pytest.mark.parametrize("name", ["planar as interleaved", "sides swapped", "fftshift", "patches"])
def test_a_garbled_jpeg_is_named_and_partial(name, tmp_path):
    damaged = EXACT[name][1](COFFEE)
    write_folder(tmp_path / "in", [damaged], ".jpg", quality=90)
    result = ungarble.repair(tmp_path / "in", out=tmp_path / "out")
    assert result.findings.groups[0].transform == diagnose(damaged)[0].transform
    assert [row["repair"] for row in read_csv(result.manifest)] == ["partial"]


@pytest.mark.slow
def test_six_faults_and_two_permutations_make_eight_groups():
    names = [
        "planar as interleaved",
        "Fortran order",
        "patches",
        "fields swapped",
        "fftshift",
        "sign bit",
    ]
    damaged = cifar().copy()
    for k, name in enumerate(names):
        damaged[k::20] = [EXACT[name][1](x) for x in cifar()[k::20]]
    for k in (6, 7):
        damaged[k::20] = scramble(cifar()[k::20], k)
    reported = ungarble.scan(damaged).groups
    assert all((group.indices % 20 < 8).all() for group in reported)
    groups = [group for group in reported if group.transform and not group.caveat]
    assert sorted(list(set(group.indices % 20)) for group in groups) == [[k] for k in range(8)]
    assert sum(group.count for group in groups) >= 0.98 * 400


@pytest.mark.slow
def test_clean_images_show_that_a_layout_was_transposed_too():
    damaged = cifar().copy()
    damaged[::8] = [x.ravel("F").reshape(x.shape) for x in cifar()[::8]]
    findings = ungarble.scan(damaged)
    assert (
        planted.placed(ungarble.repair(damaged, findings)[::8], cifar()[::8], mirror_only=True) == 1
    )


def test_a_plain_frame_does_not_hide_a_layout_of_unlike_channels():
    planes = [
        x[:100, :120] for x in (grey(CAT), samples.camera()[::3, ::3], samples.coins()[::2, ::2])
    ]
    original = np.pad(np.dstack(planes), ((1, 1), (1, 1), (0, 0)))
    assert same(diagnose(EXACT["interleaved as planar"][1](original))[1][0], original)


@pytest.mark.parametrize("samples", [46_081, 41_090])
def test_an_offset_within_a_pixel_is_not_taken_for_a_displaced_plane(samples):
    for picture in (CAT, COFFEE):
        group, (repaired,) = diagnose(np.roll(picture, samples % picture.size))
        assert group.fault == "offset"
        assert same(repaired, picture)


def test_a_lone_repair_that_leaves_the_picture_garbled_is_not_applied():
    findings = ungarble.scan([foreign.diagonal_order(COFFEE)])
    assert [group.repair in ("suspected", "none") for group in findings.groups] == [True]
