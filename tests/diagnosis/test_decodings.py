"""Pictures that were written in one pixel format, and decoded in another."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import data as samples
from skimage.color import rgb2lab

import ungarble
from tests import decodings
from tests.decodings import is_restored
from tests.planted import same, sixteen_bits
from tests.real import cifar, frozen, grey
from ungarble.transforms import Decoding, Raw
from ungarble.transforms.pixel_formats import pixel_format

PILOT = frozen(samples.astronaut()[::2, ::2][:144, 40:232].copy())
CAT = frozen(samples.chelsea()[::2, ::2][:136, :200].copy())
COFFEE = frozen(samples.coffee()[::2, ::2].copy())
VERDICTS = {
    "rgb_as_rgba": "up-to-symmetry",
    "argb_as_rgba": "up-to-symmetry",
    "words_as_bytes": "exact",
    "colour_words_as_bytes": "exact",
    "ten_bits_as_bytes": "exact",
    "twelve_bits_as_bytes": "exact",
    "rgb565_swapped": "exact",
    "bits_reversed": "exact",
    "thirteen_bits_unsigned": "exact",
    "ycbcr_as_rgb": "suspected",
    "palette_indices": "none",
}


@pytest.mark.parametrize("make", decodings.LISTED)
def test_one_photograph_is_restored_as_far_as_it_survives(make):
    best, got = make(COFFEE if make is decodings.ycbcr_as_rgb else CAT)
    findings = ungarble.scan(images := [np.ascontiguousarray(got)])
    (group,) = findings.groups
    assert group.repair == VERDICTS.get(make.__name__, "partial")
    (repaired,) = ungarble.repair(images, findings, accept=[group.name] * bool(group.caveat))
    if best is None:
        assert group.fault == "palette"
    elif group.repair == "exact":
        assert same(repaired, best)
        assert np.array_equal(eval(group.code, {"x": images[0], "np": np}), best)
    else:
        assert is_restored(repaired, best)


@pytest.mark.parametrize("make", decodings.UNTRAINED[5::3])
def test_a_pair_that_was_never_planted_is_found(make):
    best, got = make(PILOT)
    assert is_restored(ungarble.repair([got])[0], best, untrained=True)


@pytest.mark.slow
def test_pictures_of_several_sizes_share_one_cause():
    originals = [PILOT, CAT, CAT[:100, :150], PILOT[:, 30:]]
    images = [decodings.rgb565_swapped(x)[1] for x in originals[:3]] + originals[3:]
    (group,) = ungarble.scan(images).groups
    assert (group.fault, group.indices.tolist()) == ("pixel-format", [0, 1, 2])
    assert "rgb565" in group.summary


@pytest.mark.slow
def test_thumbnails_are_repaired_among_clean_ones():
    damaged = cifar()[:400].copy()
    damaged[::10] = [decodings.rgba_as_rgb(x)[1] for x in damaged[::10]]
    repaired = ungarble.repair(damaged)
    assert (repaired[:, :24] == cifar()[:400, :24]).all(axis=(1, 2, 3)).mean() > 0.99
    assert same(np.delete(repaired, np.s_[::10], 0), np.delete(damaged, np.s_[::10], 0))


def test_luma_comes_back_where_the_decoder_clipped():
    got = decodings.uyvy_as_yuyv(PILOT)[1]
    clipped = ((got == 0) | (got == 255)).any(axis=2)
    repaired = Decoding("uyvy422", "yuyv422").undo(got[None])[0]
    assert clipped.mean() > 0.2
    assert np.median(np.abs(grey(repaired) * 1.0 - grey(PILOT))[clipped]) < 4


def rightly_decoded(name):
    raw = Raw.of(pixel_format(name), *CAT.shape[:2])
    return raw.undo(raw.apply(CAT[None]))[0]


def test_pictures_that_only_bear_the_marks_of_a_format_are_left_alone():
    rows, columns = np.indices(CAT.shape[:2])
    images = [
        *map(rightly_decoded, ("nv12", "yuyv422", "rgb565le")),
        CAT[rows, columns, rows % 2 + columns % 2],  # a mosaic
        grey(CAT).repeat(2, axis=1),
        sixteen_bits(grey(CAT)),
        np.uint8(255) * (grey(CAT) > 110),
        np.dstack([np.full_like(CAT, 255), grey(CAT)]),
        np.asarray(Image.fromarray(CAT).convert("HSV")),
        (rgb2lab(CAT) * [2.55, 1, 1] + [0, 128, 128]).astype("u1"),
        decodings.ycbcr_as_rgb(CAT)[1],
    ]
    assert all(map(same, ungarble.repair(images), images))


@pytest.mark.slow
def test_a_buffer_that_was_written_in_text_mode_comes_back_whole():
    dump = PILOT.tobytes().replace(b"\n", b"\r\n")
    findings = ungarble.scan(dump, pixel_format="rgb24")
    assert "text mode" in findings.groups[0].summary
    assert same(ungarble.repair(dump, findings)[0], PILOT)
    flat = PILOT.clip(20).copy()
    flat[40:60, 50:90] = (13, 10, 40)
    assert same(ungarble.repair(flat.tobytes(), pixel_format="rgb24")[0], flat)


@pytest.mark.slow
def test_a_picture_that_was_widened_otherwise_is_a_cause_of_its_own():
    originals = [decodings.rgb565_swapped(x)[0] for x in (PILOT, CAT)] + [
        rightly_decoded("rgb565le")
    ]
    damaged = [decodings.rgb565_swapped(x)[1] for x in (PILOT, CAT)]
    damaged.append(Decoding("rgb565le", "rgb565be").apply(originals[2][None])[0])
    assert all(map(same, ungarble.repair(damaged), originals))


def test_an_image_does_not_take_the_format_of_its_neighbour():
    pairs = [decodings.ten_bits_as_bytes(PILOT), decodings.rgb_as_grey(CAT)]
    repaired = ungarble.repair([got for _, got in pairs])
    assert all(is_restored(x, best) for x, (best, _) in zip(repaired, pairs, strict=True))


@pytest.mark.parametrize("make", [decodings.twelve_bits_as_bytes, decodings.grey_as_rgb])
@pytest.mark.parametrize("suffix", [".png", ".tif", ".tiff"])
def test_a_file_takes_another_depth_or_other_channels(make, suffix, tmp_path):
    best, got = make(CAT)
    given, out = tmp_path / f"in{suffix}", tmp_path / f"out{suffix}"
    if suffix == ".tiff":
        tifffile.imwrite(given, got, compression="lzw", predictor=True)
    else:
        Image.fromarray(got).save(given)
    assert ungarble.repair(given, out=out).changed == 1
    assert same(np.asarray(Image.open(out)), best)
    assert suffix == ".png" or same(tifffile.imread(out), best)


def test_a_bare_array_of_packed_bytes_is_one_picture():
    best, got = decodings.twelve_bits_as_bytes(samples.chelsea()[::2, ::2][:134, :202])
    assert same(np.squeeze(ungarble.repair(got)), best)


def test_the_thirds_of_a_grey_picture_are_not_taken_for_its_planes():
    posts = np.sin(np.arange(CAT.shape[1]) ** 1.3 / 9)[:, None] * 25
    best, got = decodings.grey_as_rgb((CAT * 0.7 + posts + 30).astype("u1"))
    (repaired,) = ungarble.repair([got])
    assert same(repaired, best) or same(repaired, got)


@pytest.mark.parametrize("colour", [(255, 0, 0), (0, 255, 0), (30, 144, 255)])
def test_one_colour_with_a_picture_in_its_alpha_is_an_overlay(colour):
    alpha = samples.coins()[::2, ::2]
    overlay = np.dstack([np.broadcast_to(np.uint8(colour), (*alpha.shape, 3)), alpha])
    assert ungarble.scan(overlay).passed
