"""Tell whether a buffer holds compressed blocks, and of which codec, before their order is known.

Any bytes decode to something. Under the right codec, neighbouring pixels are alike, colour changes
less than brightness, and detail runs on from block to block. Fitted trees weigh such signs.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.buffers.clues import Clues
from ungarble.diagnosis.buffers.code_length import rows_at
from ungarble.models import model
from ungarble.transforms.pixel_formats import COMPRESSED, Compressed, PixelFormat

TRIED = 400  # pairs of blocks, on which a codec is tried
LIKELY, BEHIND = -2.5, 4.0  # log-odds: from which a codec is tried, and by which a rival may trail
ASTC = [form for name, form in COMPRESSED.items() if name.startswith("astc")]
TOLD_APART = [form for form in COMPRESSED.values() if form not in ASTC[:-1]]
"""An ASTC block is valid in any footprint that holds its weights, so the largest stands for all."""


class Codec(NamedTuple):
    form: PixelFormat
    phase: int  # the byte at which some block starts
    log_odds: float


def rank_codecs(data: Array, clues: Clues) -> list[Codec]:
    """List the likely codecs that the hints allow, the likeliest first."""
    forms = clues.compressed_formats
    phases = clues.hints.offset is None
    if not (trials := [*try_codecs(data, TOLD_APART if forms[1:] else forms, phases)]):
        return []
    rows = np.array([signs for *_, signs in trials], np.float32)
    log_odds = model("codec").run(None, {"rows": rows})[0][:, 0].tolist()
    ranked = sorted(
        (Codec(*x[:2], odds) for x, odds in zip(trials, log_odds, strict=True)),
        key=lambda x: -x.log_odds,
    )
    if clues.told_format:
        return ranked[:1]
    likely = [x for x in ranked if x.log_odds > max(LIKELY, ranked[0].log_odds - BEHIND)]
    return [each for codec in likely for each in _name_variants(data, codec)]


def _name_variants(data: Array, codec: Codec) -> list[Codec]:
    """Give ASTC the smallest footprints that hold its blocks, and name ETC2 after what it uses."""
    pairs = sample_pairs(data, codec.phase, get_packing(codec.form).size)
    if codec.form.name in ("etc1", "etc2_rgb"):
        blocks = data[codec.phase :][: (len(data) - codec.phase) // 8 * 6 // 8 * 8].reshape(-1, 8)
        old, new = (
            get_packing(COMPRESSED[x]).decode(blocks[64 :: len(blocks) // 20_000 + 1])
            for x in ("etc1", "etc2_rgb")
        )
        return [codec._replace(form=COMPRESSED["etc1" if np.array_equal(old, new) else "etc2_rgb"])]
    if codec.form not in ASTC:
        return [codec]
    # An invalid block decodes to opaque white or magenta, which both have full red and blue.
    decoded = (decode_blocks(get_packing(form), pairs)[..., [0, 2, 3]] for form in ASTC)
    invalid = [(each == 255).all(axis=(1, 2, 3)).sum() for each in decoded]
    most = min(invalid) + 1 + min(invalid) // 10  # a nearly white block may round either way
    fitting = [form for form, count in zip(ASTC, invalid, strict=True) if count <= most]
    return [Codec(form, codec.phase, codec.log_odds - k) for k, form in enumerate(fitting[:3])]


def try_codecs(
    data: Array, forms: Sequence[PixelFormat], any_phase: bool = True
) -> Iterator[tuple[PixelFormat, int, list[float]]]:
    """Yield the signs of each codec, at each byte where its blocks may well start."""
    for size in (8, 16):
        own = [each for each in forms if get_packing(each).size == size]
        for phase in sorted({len(data) % size, *range(0, size, 4)}) if any_phase else [0]:
            if own and len(pairs := sample_pairs(data, phase, size)):
                yield from ((each, phase, measure_codec(pairs, each)) for each in own)


def get_packing(form: PixelFormat) -> Compressed:
    """Return the blocks of a compressed format."""
    assert isinstance(form.planes[0], Compressed)
    return form.planes[0]


def decode_blocks(packing: Compressed, blocks: Array) -> Array:
    """Decode (count, bytes) to (count, rows, columns, channels) on the scale of bytes."""
    pixels = packing.decode(blocks)
    if pixels.dtype.kind == "f":
        pixels = (np.sqrt(np.nan_to_num(pixels.astype(np.float32)).clip(0, 4)) * 127).astype("u1")
    return pixels.reshape(len(blocks), packing.down, packing.across, -1)


def sample_pairs(data: Array, phase: int, size: int) -> Array:
    """Return (2 * pairs, size) bytes: blocks from all over a buffer, each with a different next."""
    count = (len(data) - phase) // size - 1
    numbers = np.unique(np.random.default_rng(0).integers(count, size=12 * TRIED))
    pairs = rows_at(data, phase + numbers * size, 2 * size).reshape(-1, 2, size)
    pairs = pairs[(pairs[:, 0] != pairs[:, 1]).any(axis=1)]
    return pairs[:: len(pairs) // TRIED + 1].reshape(-1, size)


def measure_codec(pairs: Array, form: PixelFormat) -> list[float]:
    """Measure the signs that pairs of blocks have a codec. A change here needs a new training."""
    pixels = decode_blocks(get_packing(form), pairs)
    rows, columns = (np.linspace(0, side - 1, 4).round().astype(int) for side in pixels.shape[1:3])
    red, green, blue, *alpha = (
        pixels[:, rows[:, None], columns].transpose(3, 1, 2, 0).astype(np.float32, order="C")
    )
    grey, opacity = red + green + blue, alpha[0] if alpha else 255 + 0 * red
    signs = [float(TOLD_APART.index(ASTC[-1] if form in ASTC else form))]
    for plane in (grey, opacity, red - blue + 2 * (green - red)):
        signs += _measure_plane(plane)
    signs += [(opacity == 255).mean(), (opacity == 0).mean(), (grey % 765 == 0).mean()]
    return [
        *signs,
        grey.mean(),
        np.abs(red - green).mean(),
        np.abs(blue - green).mean(),
        len(pairs),
    ]


def _measure_plane(plane: Array) -> list[float]:
    """Compare the steps within and between (4, 4, blocks), in which blocks come in pairs."""

    def measure(one: Array, other: Array) -> Array:
        return np.sqrt(np.abs(one - other)).reshape(-1, one.shape[-1]).mean(axis=0)

    def compare(far: Array, near: Array) -> float:
        return float(((far - near) / (far + near + 0.1)).mean())

    diagonal, first, second = (
        measure(plane[1:, 1:], plane[:-1, :-1]),
        plane[..., ::2],
        plane[..., 1::2],
    )
    signs = [float(diagonal.mean()), float((diagonal == 0).mean())]
    signs.append(float(np.sqrt(np.abs(first.mean(axis=(0, 1)) - second.mean(axis=(0, 1)))).mean()))
    for whole, one, other in (
        (plane, first, second),
        [x.swapaxes(0, 1) for x in (plane, first, second)],
    ):
        outer, middle = measure(whole[::2], whole[1::2]), measure(whole[1], whole[2])
        touching, apart = measure(one[3], other[0]), measure(one[0], other[3])
        signs += [
            compare(diagonal, outer),
            compare(middle, outer),
            compare(measure(whole[0], whole[3]), middle),
        ]
        signs += [compare(apart, touching), compare(touching, outer[::2] / 2 + outer[1::2] / 2)]
    return signs
