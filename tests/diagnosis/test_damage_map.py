"""A garbled picture is not called clean, and the finding says where the damage is."""

import json
from pathlib import Path

import numpy as np
import pytest
from skimage import data as samples

import ungarble
from tests import augmented, foreign, unseen
from tests.files import write_folder
from tests.planted import EXACT, same
from tests.real import frozen
from ungarble.diagnosis.evidence.damage_map import locate_damage, map_damage
from ungarble.diagnosis.evidence.detector import detect

COFFEE = frozen(samples.coffee()[::2, ::2].copy())
PILOT = frozen(samples.astronaut()[::2, ::2].copy())
PHOTOGRAPHS = [COFFEE, PILOT, samples.chelsea()[::2, ::2], samples.rocket()[::2, ::2]]
BOX = (60, 120, 140, 220)


def garble_box(damage, image=COFFEE):
    garbled, (top, left, bottom, right) = image.copy(), BOX
    garbled[top:bottom, left:right] = damage(image[top:bottom, left:right].copy())
    return garbled


def estimate_odds(image):
    return map_damage(image[None], detect(image[None])).log_odds[0]


MISSED = (unseen.pixels_sorted_in_rows, unseen.rings_turned, unseen.shards_displaced)
NO_STRAIGHT_SEAMS = pytest.mark.xfail(reason="all composed damage has straight seams", strict=True)


@pytest.mark.parametrize(
    "kind", [pytest.param(x, marks=[NO_STRAIGHT_SEAMS] * (x in MISSED)) for x in unseen.KINDS]
)
def test_the_map_sees_kinds_of_damage_that_it_never_met(kind):
    assert estimate_odds(kind(PILOT, np.random.default_rng(0))) > 2 > -2 > estimate_odds(PILOT)


@pytest.mark.parametrize(
    "store",
    [
        lambda x: x[..., :1],
        lambda x: np.dstack([x, np.full_like(x[..., 0], 255)]),
        lambda x: x.astype("u2") * 16,
        lambda x: (x.astype("f4") - 120) / 60,
        lambda x: x.repeat(5, axis=0).repeat(5, axis=1),
    ],
)
def test_the_map_takes_any_channels_type_and_size(store):
    assert estimate_odds(store(foreign.spiral_order(COFFEE))) > 0 > estimate_odds(store(COFFEE))


@pytest.mark.parametrize("shape", [(4, 4, 1), (5, 3000, 3), (3000, 5, 2), (40, 50, 9)])
def test_the_region_lies_inside_an_image_of_any_shape(shape):
    image = np.random.default_rng(0).integers(256, size=(1, *shape), dtype="u1")
    top, left, bottom, right = locate_damage(map_damage(image, detect(image)).cells[0], shape)
    assert 0 <= top < bottom <= shape[0] and 0 <= left < right <= shape[1]


def test_the_region_leaves_out_a_stray_cell():
    cells = np.full((24, 24), -8.0)
    cells[6:12, 3:9] = cells[20, 20] = 4
    assert locate_damage(cells, (240, 480)) == (60, 60, 120, 180)


def test_an_unknown_finding_says_where_and_how_and_what_to_try(run):
    write_folder("in", [PILOT, garble_box(foreign.spiral_order)])
    (entry,) = run("scan", "in", "-o", "found", "--json", status=1)["groups"]
    (group,) = ungarble.load_findings("found").groups
    assert (group.fault, group.indices.tolist()) == ("unknown", [1])
    assert np.abs(group.damage["region"] - BOX).max() < 20
    assert entry["damage"]["regions"] == group.damage["region"].tolist()
    assert entry["summary"] == group.summary
    for words in (group.damage["appearance"][0], "in about rows", entry["damage"]["next_step"]):
        assert words in group.summary
    assert "In pink, the damage in 1.png" in Path("found/report.html").read_text(encoding="utf-8")
    assert json.loads(Path("found/findings.json").read_bytes())["damaged"] == 1


def slide_rows(x):
    """Lose samples in every row, so that the next ones slide along the buffer."""
    kept = np.random.default_rng(0).random(x.shape[:2]) > 0.1
    return np.resize(x[kept], x.shape)


def repeat_tiles(x):
    tiles = x.reshape(10, 20, 15, 20, 3).swapaxes(1, 2).reshape(150, 20, 20, 3)
    drawn = tiles[np.random.default_rng(0).integers(150, size=(10, 15))]
    return drawn.swapaxes(1, 2).reshape(x.shape)


def fill_with_blue(x):
    return np.vstack([x[:30], np.full_like(x[30:], (0, 0, 255))])


@pytest.mark.parametrize(
    ("damage", "appearance"),
    [
        (slide_rows, "sheared rows"),
        (repeat_tiles, "misplaced blocks"),
        (
            lambda x: np.random.default_rng(0).permutation(16).astype("u1")[x // 16] * 16 + x % 16,
            "wrong values",
        ),
        (fill_with_blue, "missing data"),
    ],
)
def test_the_appearance_of_damage_is_named(damage, appearance):
    (group,) = ungarble.scan([damage(COFFEE)]).groups
    assert group.damage["appearance"].tolist() == [appearance]


def test_a_known_fault_is_repaired_in_the_region_that_the_map_shows():
    assert same(ungarble.repair([garble_box(EXACT["planar as interleaved"][1])])[0], COFFEE)


@pytest.mark.parametrize("recipe", augmented.RECIPES)
def test_augmented_pictures_are_clean(recipe):
    rng = np.random.default_rng(0)
    images = [recipe(PHOTOGRAPHS[k:] + PHOTOGRAPHS[:k], rng) for k in range(4)]
    assert ungarble.scan(images, vision=False).groups == ()


@pytest.mark.parametrize(
    "name",
    [
        *("cat_map.png", "cut_off.jpg", "grafted_header.jpg", "jigsaw.jpg", "jigsaw_ragged.png"),
        *("two_starts.jpg", *(f"bit_errors/damaged/{k}.jpg" for k in (0, 2, 4))),
    ],
)
@pytest.mark.slow
def test_no_garbled_file_of_other_people_is_called_clean(data, name):
    assert not ungarble.scan(data / "wild" / name).passed
