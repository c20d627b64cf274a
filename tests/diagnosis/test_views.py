"""A family that is written for a top-down picture of bytes works in every view."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from skimage import data as samples

import ungarble
from tests.planted import EXACT, keep, morton, padded, same
from tests.real import cifar, snapshots
from tests.views import (
    DEVIATION,
    MEAN,
    REGIONS,
    VIEWS,
    divide,
    find_agreement,
    flip,
    from_blocks,
    normalise,
    to_blocks,
)
from ungarble.diagnosis import registry
from ungarble.transforms import InView, Layout, Mismatch, Raw, Scaling, SignBit, View

PICTURE = snapshots()[2]


def repair_accepted(images, findings):
    """Repair with every group, those that are only suspected too."""
    return ungarble.repair(images, findings, accept=[g.name for g in findings.groups if g.caveat])


def run_code(group, damaged):
    exec(group.script, module := {})
    return module["repair"](damaged)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("fault", ["planar as interleaved", "long offset", "sign bit"])
def test_a_fault_is_undone_in_each_view(view, fault, tmp_path):
    (present, store), (_, damage) = VIEWS[view], EXACT[fault]
    original, damaged = (
        store(present(PICTURE)),
        np.ascontiguousarray(store(damage(present(PICTURE)))),
    )
    (group,) = ungarble.scan([damaged], out=tmp_path / "found").groups
    assert same(ungarble.repair([damaged], tmp_path / "found")[0], original)
    assert group.name in (tmp_path / "found" / "report.html").read_text()
    assert same(run_code(group, damaged), original)
    assert group.repair != "suspected"


@pytest.mark.parametrize("padding", [2, 3, 8])
def test_a_wrong_stride_in_a_bottom_up_buffer_is_undone(padding):
    damaged = [flip(padded(flip(PICTURE), padding)).copy()]
    (group,) = (findings := ungarble.scan(damaged)).groups
    assert (group.fault, group.repair, "bottom-up" in group.summary) == ("stride", "partial", True)
    assert same(ungarble.repair(damaged, findings)[0][3:], PICTURE[3:])  # the top was never read


@pytest.mark.parametrize("padding", [1, 2])
@pytest.mark.parametrize("way", [1, -1], ids=["OpenCV", "BMP"])
def test_a_wrong_stride_in_a_buffer_of_bgr_is_undone(way, padding):
    damaged = [padded(PICTURE[::way, :, ::-1], padding)[::way, :, ::-1].copy()]
    (group,) = (findings := ungarble.scan(damaged)).groups
    assert (group.fault, group.repair, "BGR" in group.summary) == ("stride", "partial", True)
    assert same(ungarble.repair(damaged, findings)[0][2:-2], PICTURE[2:-2])


@pytest.mark.parametrize("colour", [0, 255])
def test_the_bars_round_a_fault_of_values_keep_their_colour(colour):
    bars = (6, 6), (0, 0), (0, 0)
    original, damaged = (np.pad(x, bars, constant_values=colour) for x in (PICTURE, PICTURE ^ 0x80))
    assert same(repair_accepted([damaged], ungarble.scan([damaged]))[0], original)


@pytest.mark.parametrize("dtype", ["f4", "f2"])
def test_a_reshape_before_normalising_is_undone_before_it(dtype):
    def to_tensor(planes):
        floats = (planes.astype("f4") / 255 - MEAN[:, None, None]) / DEVIATION[:, None, None]
        return floats.astype(dtype)

    damaged = to_tensor(PICTURE.reshape(3, *PICTURE.shape[:2]))
    (group,) = (findings := ungarble.scan(damaged)).groups
    original = to_tensor(PICTURE.transpose(2, 0, 1))
    assert (group.repair, "before Normalize" in group.summary) == ("exact", True)
    assert same(ungarble.repair(damaged, findings), original)
    assert same(run_code(group, damaged), original)


def test_a_repair_that_suits_the_floats_stays_simple():
    (group,) = ungarble.scan([divide(EXACT["planar as interleaved"][1](PICTURE))]).groups
    assert isinstance(group.transform, Layout)


def test_floats_that_were_computed_otherwise_are_not_called_exact():
    damaged = [((PICTURE ^ 0x80).astype("f4") - 255 * MEAN) * (1 / (255 * DEVIATION))]
    (group,) = (findings := ungarble.scan(damaged)).groups
    assert group.repair == "partial"
    assert np.allclose(ungarble.repair(damaged, findings)[0], normalise(PICTURE), atol=1e-5)


def test_only_the_images_on_the_grid_join_a_group():
    original = divide(cifar()[:60])
    images = original.copy()
    images[:20] = divide(cifar()[:20] ^ 0x80)
    images[40:] += np.float32(0.001)
    repaired = ungarble.repair(images)
    assert same(repaired[20:], images[20:])
    assert find_agreement(repaired[:20], original[:20]) > 0.85


def test_an_untouched_alpha_channel_is_kept_in_a_view():
    opaque = np.full(PICTURE.shape[:2], 255)
    original, damaged = np.dstack([PICTURE, opaque]), np.dstack([PICTURE ^ 0x80, opaque])
    findings = ungarble.scan(images := [divide(damaged)])
    assert same(repair_accepted(images, findings)[0], divide(original))


def test_a_saved_repair_refuses_floats_that_were_never_bytes():
    with pytest.raises(Mismatch, match="made from bytes"):
        InView(Scaling(), SignBit()).undo(divide(PICTURE)[None] * np.float32(0.9))


def test_annotations_are_asked_about_in_a_view():
    items = [{"image": normalise(np.roll(PICTURE, 54)), "boxes": [[10, 20, 30, 40]]}]
    items += [{"image": normalise(np.roll(PICTURE, 55)), "boxes": [[10, 20, 30, 40]]}]
    assert {group.annotations for group in ungarble.scan(items).groups} == {"ask"}


@pytest.mark.parametrize("region", REGIONS)
@pytest.mark.parametrize("fault", ["planar as interleaved", "roll", "interlaced"])
def test_a_fault_is_undone_in_a_region(region, fault, tmp_path):
    fit, damage = EXACT[fault]
    original, damaged = REGIONS[region](damage, fit(PICTURE))
    (group,) = ungarble.scan([damaged], out=tmp_path / "found").groups
    assert "only in rows" in group.summary
    assert same(ungarble.repair([damaged], tmp_path / "found")[0], original)
    assert same(run_code(group, damaged), original)


@pytest.mark.parametrize("rows", [slice(60, None), slice(None, 80)], ids=["lower", "upper"])
def test_a_fault_that_starts_without_a_seam_is_undone_from_its_first_row(rows):
    original = EXACT["fields swapped"][0](PICTURE)
    damaged = original.copy()
    damaged[rows] = EXACT["fields swapped"][1](original[rows])
    assert same(repair_accepted([damaged], ungarble.scan([damaged]))[0], original)


def test_shuffled_tiles_are_put_back_beside_a_leftover_margin():
    original = snapshots()[0][: 4 * 24 + 7, : 5 * 24 + 11]
    tiles = original[:96, :120].reshape(4, 24, 5, 24, 3).swapaxes(1, 2).reshape(20, 24, 24, 3)
    damaged = original.copy()
    shuffled = np.random.default_rng(0).permutation(tiles).reshape(4, 5, 24, 24, 3)
    damaged[:96, :120] = shuffled.swapaxes(1, 2).reshape(96, 120, 3)
    assert same(ungarble.repair([damaged])[0], original)


def test_an_offset_of_whole_blocks_is_undone(tmp_path):
    blocks = to_blocks(PICTURE)
    original, damaged = from_blocks(blocks), from_blocks(np.roll(blocks, 11 * blocks.shape[2]))
    (group,) = (findings := ungarble.scan([damaged], out=tmp_path / "found")).groups
    assert "block of 4x4" in group.summary
    assert same(repair_accepted([damaged], findings)[0], original)
    assert same(run_code(group, damaged), original)


def test_padded_rows_of_blocks_are_undone():
    blocks = to_blocks(PICTURE)
    padding = np.pad(blocks, ((0, 0), (0, 2), (0, 0)))
    damaged = from_blocks(padding.ravel()[: blocks.size].reshape(blocks.shape))
    (repaired,) = repair_accepted([damaged], ungarble.scan([damaged]))
    assert same(repaired[:-12], from_blocks(blocks)[:-12])


def test_a_collage_and_a_letterboxed_picture_are_left_alone():
    first, second = (each[:96, :128] for each in snapshots()[:2])
    images = [np.vstack([first, second]), np.hstack([first, second])]
    images += [each(keep, PICTURE)[0] for each in REGIONS.values()]
    assert all(ungarble.scan([image]).passed for image in images)


def test_a_letterboxed_fault_is_seen_among_clean_pictures():
    pictures = [each[:120, :160] for each in snapshots()]
    original = [REGIONS["inside a border"](keep, each)[0] for each in pictures]
    _, struck = REGIONS["inside a border"](EXACT["roll"][1], pictures[2])
    damaged = [*original[:2], struck, *original[3:]]
    (group,) = (findings := ungarble.scan(damaged)).groups
    assert group.indices.tolist() == [2]
    assert same(np.array(repair_accepted(damaged, findings)), np.array(original))


@pytest.mark.parametrize("channels", [1, 3])
def test_a_texture_in_morton_order_is_read_from_bare_bytes(channels, tmp_path):
    original = np.ascontiguousarray(samples.astronaut()[::4, ::4, :channels])
    (path := tmp_path / "texture.bin").write_bytes(morton(original).tobytes())
    (group,) = (findings := ungarble.scan(path)).groups
    assert "in the tiling morton" in group.summary
    assert findings.buffer_facts(group)["command"] is None  # a player would show stripes
    assert group.repair != "exact"  # the width and the format are a guess
    (repaired,) = ungarble.repair(path, findings)
    assert same(np.atleast_3d(repaired), original)


def test_frames_that_have_the_size_of_a_texture_keep_their_reading(tmp_path):
    frames = [samples.astronaut()[k::4, k::4, 1].astype("f4") / 255 for k in (0, 1, 2)]
    (path := tmp_path / "frames.bin").write_bytes(np.array(frames).tobytes())
    (group,) = ungarble.scan(path).groups
    assert isinstance(group.transform, Raw)


@dataclass(frozen=True)
class Mirrored(View):
    """A toy view, as another package would write it."""

    kind = "mirrored view"

    def apply(self, images):
        return images[:, :, ::-1]

    undo = apply

    def describe(self):
        return "in a buffer that held each row backwards"

    def code(self):
        return "x[:, ::-1]"

    @property
    def bits(self):
        return 4.0


def test_a_new_view_needs_one_module_and_no_training(monkeypatch):
    damaged = [EXACT["PNG passes"][1](PICTURE[:, ::-1])[:, ::-1].copy()]
    families = [each for each in registry.MODULES if not hasattr(each, "find_views")]
    module = SimpleNamespace(find_views=lambda image: [Mirrored()])
    monkeypatch.setattr(registry, "MODULES", [*families, module])
    (group,) = (findings := ungarble.scan(damaged)).groups
    assert "each row backwards" in group.summary
    assert same(ungarble.repair(damaged, findings)[0], PICTURE)
