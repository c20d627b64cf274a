"""What every transform promises."""

import json
import re

import numpy as np
import pytest
from einops import rearrange

import ungarble
from tests.planted import same
from tests.real import cifar, frozen
from ungarble import transforms as t
from ungarble.diagnosis.faults.bits import Bits
from ungarble.diagnosis.faults.block_shuffles import BlockShuffle
from ungarble.diagnosis.faults.displaced_planes import DisplacedPlane
from ungarble.diagnosis.faults.files import FileDamage
from ungarble.diagnosis.faults.linear_maps import LinearMap
from ungarble.diagnosis.faults.low_bytes import LowByte
from ungarble.diagnosis.faults.packed_values import Packed
from ungarble.diagnosis.faults.predictors import Predictor, Scanlines
from ungarble.diagnosis.faults.rolled_lines.fault import RolledLines
from ungarble.diagnosis.faults.tears import Tear
from ungarble.transforms import pipelines as p
from ungarble.transforms.passes import ADAM7, halving, in_turn
from ungarble.transforms.resampling import Canvas, Linear, Resize, Rotation
from ungarble.transforms.snippets import as_function

RNG = np.random.default_rng(0)
COLOUR = frozen(cifar()[:3, :24].copy())  # unequal sides, since square ones hide mistakes
GREY = frozen(COLOUR[..., :1].copy())
DEEP = frozen(COLOUR.astype("u2") * 256 + COLOUR[:, ::-1])
ODD = frozen(cifar()[:3, :23, :31].copy())
ALPHA = frozen(np.concatenate([COLOUR, GREY[:, ::-1]], axis=3))
ANY = (COLOUR, GREY, DEEP, frozen(COLOUR.astype("f4") / 7))
CELLS = np.indices((24, 24))
STAGES = (
    p.Scale("shorter", (48,), kernel="opencv-bicubic"),
    p.Pad("square", (1,), fill=(114,)),
    p.Rotate(3.0),
    p.Channels((2, 1, 0)),
    p.Normalise(255, (0.5,), (0.25,)),
    p.Cast("float32"),
)
SCALINGS = (
    t.Scaling(),
    t.Scaling(255, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225), arithmetic="float64"),
)

CASES = [
    (t.Permutation.random((24, 32), RNG), ANY),
    (t.Permutation.random((24, 32, 3), RNG), (COLOUR, DEEP)),
    (t.Permutation(((5 + 77 * np.arange(768)) % 768).reshape(24, 32)), ANY),
    (
        t.Permutation((CELLS[0] + CELLS[1]) % 24 * 24 + (CELLS[0] + 2 * CELLS[1]) % 24),
        (COLOUR[:, :, :24],),
    ),
    *((turn, (*ANY, ODD)) for turn in t.TURNS),
    *((order, (COLOUR, ALPHA)) for order in t.CHANNEL_ORDERS),
    (t.ChromaSwap(), (COLOUR, ALPHA)),
    *((t.BayerPhase("rggb", read), (COLOUR, ALPHA, DEEP, ODD)) for read in ("grbg", "gbrg")),
    (t.Negative(), (COLOUR, GREY, DEEP, ALPHA)),
    (t.SignBit(alpha=True), (ALPHA,)),
    (t.Rescaled(alpha=True), (ALPHA,)),
    (t.Negative(255, alpha=True), (ALPHA,)),
    (t.Negative(255.0), (COLOUR.astype("f4"),)),
    *(
        (t.NAMED[name], (*ANY, ODD))
        for name in ("chw-as-hwc", "hwc-as-chw", "fortran", "swapped-sides")
    ),
    (t.Layout("h1 w1 c h2 w2", (0, 0, 0, 4, 8)), ANY),
    (t.Layout("w2 h1 c w1 h2", (0, 3, 0, 2, 0), "hcw", swapped=True), ANY),
    (t.Layout("h2 h1 w c", (2, 0, 0, 0), "whc", widths=(48, 32)), ANY),
    *((t.Patches(4, "hwpqc", unpacked), ANY) for unpacked in ("hwcpq", "whqcp")),
    (t.Patches(8, "cwphq", "chpwq"), ANY),
    (t.Axes("nhwc", "hwcn", "nhwc", (3, 24, 32, 0), "nhwc"), ANY),
    (t.Standardised((0.4, 0.5, 0.4), (0.2, 0.3, 0.2)), (COLOUR,)),
    (t.Figure((90, 99), (5.0, 80.0, 24, 5, 80), (7.0, 97.0, 32, 7, 97)), (COLOUR,)),
    (t.Figure((50, 60), (4.6, 45.0, 24, 5, 45), (7.0, 57.3, 32, 7, 57), True, "viridis"), (GREY,)),
    (t.Tiles(3, 4, tuple(RNG.permutation(12).tolist())), ANY),
    (t.Tiles(3, 4, tuple(RNG.permutation(12).tolist()), margins=True), (ODD,)),
    (t.Tiles(3, 1, (2, 0, 1), heights=(5, 12, 7), widths=(32,)), ANY),
    (t.Tiles(2, 3, (1, 0, 2, 4, 3, 5), heights=(14, 10), widths=(14, 14, 4)), ANY),
    (t.Tiles(3, 4, tuple(range(12))[::-1], poses=tuple(range(1, 48, 4))), (COLOUR, DEEP)),
    (t.NegatedTiles((14, 10), (20, 12), (0, 3)), (COLOUR, GREY)),
    (t.PixelKey("xor", COLOUR[0, ::-1]), (COLOUR,)),
    (t.PixelKey("add", DEEP[0, ::-1]), (DEEP,)),
    (LinearMap(24, ((2, 1), (1, 1)), (3, 0)), (frozen(COLOUR[:, :, :24].copy()),)),
    (RolledLines(1, tuple(range(3, 27))), ANY),
    (RolledLines(0, tuple(k * k % 24 for k in range(32))), ANY),
    (BlockShuffle(tuple(k * 7 % 16 for k in range(16))), (*ANY, ODD)),
    *(
        (each, (*ANY, ODD))
        for each in (
            *(t.Offset(54), t.Offset(-7), t.Offset(9, wrapped=False), t.Roll(3, -5)),
            *(t.FftShift(), t.FftShift(inverse=True), t.FieldSwap(), t.Interlace(), t.Interlace(1)),
            *(t.AlternateRows(1, 3), t.AlternateRows(0, 0), t.AlternateRows(0, -2, wrapped=False)),
        )
    ),
    *(
        (each, (COLOUR, GREY, DEEP, ODD))
        for each in (t.Stride(5), t.Stride(-3), t.Stride(64, True))
    ),
    *(
        (t.Passes(passes, inverse), (*ANY, ODD))
        for passes, inverse in (
            (halving(8), False),
            (ADAM7, False),
            (ADAM7, True),
            (in_turn(3), True),
        )
    ),
    (t.UnsignedView(), (DEEP.view("i2"),)),
    (t.Rescaled(), (COLOUR,)),
    (t.Width(29, 32), (COLOUR, GREY)),
    (t.ByteSwap(), (DEEP,)),
    (t.SignBit(), (COLOUR,)),
    (t.SignBit(16), (DEEP,)),
    (t.SignedView(), (DEEP,)),
    *((t.FloatBytes(size, white), (COLOUR, GREY)) for size, white in ((4, 1.0), (8, 255.0))),
    (t.Overflow(), (COLOUR,)),
    (t.Unextended(13), (DEEP.view("i2") >> 3,)),
    (t.TextMode(), (COLOUR // 8, GREY // 8, DEEP // 8)),
    *((t.Decoding("rgba", read, opaque=True), (COLOUR, ODD)) for read in ("rgb24", "gray")),
    *((t.Decoding("rgb24", "rgba", kept), (COLOUR,)) for kept in ("size", "width", "rows")),
    (t.Decoding("gray", "rgb24", "width"), (GREY,)),
    (t.Decoding("argb", "rgba"), (ALPHA,)),
    (t.Decoding("gray16be", "gray", "rows"), (DEEP[..., :1],)),
    (t.Decoding("rgb48le", "gray", "rows", folded=6), (DEEP,)),
    *((t.Decoding(name, "gray", "rows"), (DEEP[..., :1] >> 6,)) for name in ("Y10P", "Mono12p")),
    (t.Decoding("rgb565le", "bgr565be", widening="shifted"), (COLOUR & np.uint8([248, 252, 248]),)),
    *(
        (t.Decoding("gray4_lsb", "gray4", widening=widening), (GREY // 16 * step,))
        for widening, step in (("rounded", 17), ("repeated", 17), ("floored", 17), ("bare", 1))
    ),
    (t.Decoding("gray1_lsb", "monob"), (GREY // 128 * 255,)),
    (t.Decoding("gray", "monob", widening="bare"), (GREY,)),
    (t.Decoding("uyvy422", "yuyv422"), (GREY.repeat(3, axis=3),)),
    *((t.Decoding("nv12", "nv12", late=late), (GREY.repeat(3, axis=3) // 2,)) for late in (2, -2)),
    (t.Pattern(RNG.integers(-25, 26, (24, 32, 3)), np.zeros((24, 32, 3), bool)), (COLOUR,)),
    (t.Sensitivity(RNG.normal(0, 0.02, (24, 32))), (COLOUR, GREY)),
    (t.Curve(np.arange(256, dtype="u1"), (np.arange(256) ** 1.5).astype("u2")), (COLOUR,)),
    (Canvas((24, 32), (30, 40), 2, 5, mirrored=True), ANY),
    (Canvas((24, 32), (20, 40), -3, 0), (COLOUR,)),
    (Rotation((24, 32), (44, 44), 20, "scipy-cubic-spline", shift=(1, 0)), (COLOUR, GREY)),
    (Resize((24, 32), (40, 50), "pillow-bicubic"), (COLOUR, GREY)),
    (t.Pipeline(STAGES, ((24, 32, 3),)), (COLOUR,)),
    (t.Doubled(), (COLOUR,)),
    (t.Raw((24, 32, 3), ">u2", planar=True, header=7, padding=3), (DEEP,)),
    (t.Raw((24, 32, 1), "|u1"), (GREY,)),
    (t.Raw((24, 32, 1), "|u1", header=2, missing=100), (GREY,)),
    (t.Raw((24, 32, 1), "|u1", text_mode=True), (GREY // 8,)),
    *(
        (t.InView(t.Turned(view), fault), (COLOUR, GREY, ODD))
        for view in ("flip", "transpose")
        for fault in (t.Stride(5), t.Offset(54), t.NAMED["chw-as-hwc"])
    ),
    (t.Turned("transpose"), ANY),
    *((t.InView(t.BlueFirst(way), t.Stride(2)), (COLOUR,)) for way in (False, True)),
    (t.BlueFirst(True), (COLOUR,)),
    (t.Blocks(2), (frozen(np.tile(COLOUR, 4)),)),
    (t.InView(t.Blocks(4), t.Offset(96)), (COLOUR, GREY)),
    (t.Region((30, 40), (2, 26), (5, 37)), ANY),
    *(
        (t.InView(t.Region((24, 32), rows, columns), fault), (COLOUR, GREY))
        for rows, columns in (((8, 24), (0, 32)), ((0, 24), (0, 20)), ((2, 22), (4, 28)))
        for fault in (t.Stride(5), t.SignBit(), t.NAMED["chw-as-hwc"])
    ),
    *((scaling, (COLOUR,)) for scaling in SCALINGS),
    *(
        (t.InView(scaling, fault), (frozen(scaling.apply(COLOUR)),))
        for scaling in SCALINGS
        for fault in (t.SignBit(), t.NAMED["chw-as-hwc"])
    ),
    *((Predictor(name), (COLOUR, GREY, ALPHA)) for name in ("Sub", "Up", "Average", "Paeth")),
    (Predictor("Sub"), (DEEP,)),
    (Scanlines(), (COLOUR, GREY)),
    (Scanlines(3), (COLOUR,)),
    (Packed((1, 0), (0, 0, 9)), (DEEP[..., :1],)),
    (Packed((2, 0, 1), (0, 0, 0, 255)), (DEEP[..., :1].astype("u4") * 199,)),
    (LowByte(), (frozen(GREY // 2 + np.uint16(200)),)),
    (Bits((0, 1, 2, 3, 4, 6, 5, 7)), (COLOUR, GREY)),
    (Bits(tuple(range(8)), 0x5A, alpha=True), (ALPHA,)),
    (Bits((7, 6, 5, 4, 3, 2, 1, 0), 0x21), (COLOUR,)),
    (Bits((0, 9, *range(2, 9), 1, *range(10, 16))), (DEEP,)),
    *((Tear(*rows, 5), ANY) for rows in ((9, 24), (0, 9))),
    *((DisplacedPlane(1, -3, 5, way), (COLOUR, ALPHA)) for way in ("roll", "offset", "cut")),
    (t.chain(t.SignBit(), t.Turn("turn-left"), t.NAMED["swapped-sides"]), (COLOUR, GREY)),
    (t.chain(t.Negative(255), t.Stride(2), t.Offset(4)), (COLOUR,)),
]
PAIRS = [(transform, images) for transform, samples in CASES for images in samples]
every = pytest.mark.parametrize(
    ("transform", "images"), PAIRS, ids=[f"{each.kind}-{x.dtype}-{x.shape[3]}" for each, x in PAIRS]
)


def test_the_contract_covers_every_kind():
    ours = {kind for kind, each in t.KINDS.items() if each.__module__.startswith("ungarble.")}
    of_files = {each.kind for each in FileDamage.__subclasses__()}  # which take no samples
    assert {transform.kind for transform, _ in CASES} == ours - of_files


@every
def test_undo_brings_back_all_that_is_not_declared_lost(transform, images):
    damaged = frozen(transform.apply(images))
    repaired, lost = transform.undo(damaged), transform.lost(damaged)
    assert lost.shape == repaired.shape
    assert repaired.dtype == images.dtype
    if transform.loss:
        right = repaired == images[:, : repaired.shape[1]]
        converted = isinstance(transform, t.Decoding) and transform.read_form.model == "yuv"
        converted |= isinstance(transform, t.ChromaSwap)
        if converted or isinstance(
            transform, Rotation | Resize | t.Sensitivity | t.Figure | t.Pipeline
        ):
            assert np.median(np.abs(repaired * 1.0 - images)[~lost]) <= 1
        else:
            inferred = isinstance(transform, t.Overflow | t.Doubled | LowByte)
            assert right[~lost].mean() > 0.7 if inferred else right[~lost].all()
    else:
        assert same(repaired, images)
        assert not lost.any()


@every
def test_results_share_no_memory_with_their_input(transform, images):
    damaged = transform.apply(images)
    assert not np.shares_memory(damaged, images)
    assert not np.shares_memory(transform.undo(damaged), damaged)


@every
def test_the_code_does_what_undo_does(transform, images):
    damaged = transform.apply(images)
    if (code := transform.code()) is None:
        tabled = (t.Permutation, t.Tiles, t.Pattern, t.Sensitivity, t.Curve, t.Pipeline, Linear)
        decoded = (t.Decoding, t.ChromaSwap, t.BayerPhase, Predictor, Scanlines)
        inferred = (t.Overflow, t.Doubled, LowByte)
        tabled += (t.NegatedTiles, t.PixelKey, BlockShuffle, RolledLines)
        assert isinstance(transform, (*tabled, *decoded, *inferred, t.Figure))
        return
    pair = damaged[0], transform.undo(damaged)[0]
    x, expected = (each[..., 0] if each.shape[2] == 1 else each for each in pair)
    if transform.span != 1:
        x, expected = damaged, images
    elif x.ndim == expected.ndim == 3 and not isinstance(transform, t.Raw):
        planes = {"x": frozen(x.transpose(2, 0, 1)), "np": np, "rearrange": rearrange}
        np.testing.assert_array_equal(
            eval(transform.code_in("chw"), planes), expected.transpose(2, 0, 1)
        )
        for axes, pair in (("hwc", (x, expected)), ("chw", (planes["x"], expected.T.mT))):
            exec(as_function(transform.code_for(axes, x.shape[2])), module := {})
            np.testing.assert_array_equal(module["repair"](pair[0]), pair[1])
    result = eval(code, {"x": frozen(x), "np": np, "rearrange": rearrange})
    np.testing.assert_array_equal(result, expected)
    exec(script := as_function(code), module := {})
    np.testing.assert_array_equal(module["repair"](x), expected)
    assert max(map(len, script.splitlines())) <= 125
    assert not re.search(r"(?<!\w)\(lambda", script)


@every
def test_a_saved_transform_acts_the_same(transform, images, tmp_path):
    ungarble.save_transform(transform, tmp_path / "saved.npz")
    loaded = ungarble.load_transform(tmp_path / "saved.npz")
    assert same(loaded.apply(images), transform.apply(images))
    assert (loaded.describe(), loaded.code()) == (transform.describe(), transform.code())
    assert loaded.bits == transform.bits > 0


@pytest.mark.parametrize(
    "transform",
    [
        t.Permutation.random((5, 5), RNG),
        t.ChannelOrder("bgr"),
        t.ByteSwap(),
        t.Tiles(5, 1, (1, 0, 2, 3, 4)),
    ],
)
def test_images_that_do_not_fit_are_named(transform):
    with pytest.raises(ungarble.InputError, match="not 24x32x1 of uint8"):
        transform.apply(GREY)


def saved(path, transform, version=1, **arrays):
    metadata = {
        "format": "ungarble transform",
        "version": version,
        "transform": transform,
        "notes": {},
    }
    np.savez(path, metadata=json.dumps(metadata), **arrays)
    return path


def test_files_that_cannot_be_trusted_are_refused(tmp_path):
    path, table = tmp_path / "bad.npz", {"kind": "permutation", "places": {"array": "a"}}
    for make, message in [
        (lambda: saved(path, table, a=np.zeros((4, 4), int)), "every place of an image once"),
        (lambda: saved(path, table, a=np.array([[{}]])), "allow_pickle"),
        (lambda: saved(path, {"kind": "fields"}, version=2), "needs a newer ungarble"),
        (lambda: path.write_bytes(b"PK\3\4 cut short"), "not a transform"),
        (lambda: np.savez(path, images=GREY), "not a transform"),
    ]:
        make()
        with pytest.raises(ungarble.InputError, match=message):
            ungarble.load_transform(path)


def test_a_kind_that_is_taken_is_refused():
    with pytest.raises(TypeError, match="'roll' is taken by Roll"):
        type("Other", (t.Transform,), {"kind": "roll"})
