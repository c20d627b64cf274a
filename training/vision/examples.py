"""Pictures with faults planted, and the backbone's tokens for each."""

from dataclasses import dataclass

import numpy as np

from training import checkpoints
from training.made import KINDS as MADE
from training.made.canvas import as_bytes, resized
from training.sampling import Rng, Sampler, through_jpeg
from training.vision import lookalikes
from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import to_bytes
from ungarble.diagnosis.evidence.vision.backbone import MEAN, SPREAD, Backbone
from ungarble.diagnosis.evidence.vision.states import COLOURS, KINDS, NEGATIVE, TURNS
from ungarble.diagnosis.evidence.vision.views import CLOSE, patch_colours, shown, square

STEP = 1 / 16  # of a token's values, which are kept as bytes
COLOUR_SHARES = np.array([0.3, 0.05, 0.05, 0.05, 0.05, 0.18, 0.14, 0.12, 0.06])
DRAWINGS = (
    *("oxygen-icon-theme", "libjs-emojify", "wesnoth-1.16-data", "frozen-bubble-data"),
    *("lincity-ng-data", "openclipart-png", "openclipart-png", "gimp-help-en", "opencv-doc"),
    *("python-astropy-doc", "tango-icon-theme", "warmux-data", "scilab-doc", "text", "charts"),
)
OTHERS = (
    *("minetest-data", "neverball-data", "neverball-data", "xmoto-data", "xmoto-data"),
    *("marble-qt-data", "marble-qt-data", "adwaita-icon-theme", "mnist", "fashion", "glyphs"),
    *("medical64", "medical64", "nibabel and matplotlib"),
)
SCENES = ("text", "charts", "enlargements", "padded pictures", "augmentations", "panoramas")
SCENES += ("dithers", "contact sheets", "sensor mosaics")  # made kinds that do have an "up"


@dataclass(frozen=True)
class Examples:
    """All seen at one size."""

    tokens: Array  # in units of STEP
    colours: Array  # of the quarters of each patch
    labels: Array  # with the fields of LABEL


PARTS = 4  # in which the examples are made, and kept
LABEL = np.dtype(
    [
        ("turn", "i8"),
        ("colour", "i8"),
        ("kind", "i8"),
        ("grey", "?"),
        ("source", "U32"),
        ("row", "i8"),
    ]
)


def make_examples(
    sampler: Sampler, backbone: Backbone, side: int, count: int, seed: int
) -> Examples:
    rng, tokens, colours, labels = np.random.default_rng(seed), [], [], []
    batches = np.array_split(range(count // 16), PARTS)
    for part in checkpoints.resume(make_examples, PARTS, rng, tokens, colours, labels, key=side):
        for _ in batches[part]:
            views, own = zip(*(_example(sampler, side, rng) for _ in range(16)), strict=True)
            steps = np.rint(backbone.tokens(np.array(views)) / STEP)
            tokens.append(steps.clip(-127, 127).astype("i1"))
            colours.append(patch_colours(np.array(views)))
            labels += own
    return Examples(np.concatenate(tokens), np.concatenate(colours), np.array(labels, LABEL))


def _example(sampler: Sampler, side: int, rng: Rng) -> tuple[Array, tuple[object, ...]]:
    kind = rng.choice(len(KINDS), p=[0.72, 0.14, 0.14] if side == CLOSE else [0.66, 0.14, 0.2])
    source, row, image = _drawn(sampler, KINDS[kind], side, rng)
    picture = _varied(image, KINDS[kind], side, rng)
    turn, colour = rng.integers(len(TURNS)), rng.choice(len(COLOURS), p=COLOUR_SHARES)
    grey = np.ptp(picture, axis=2).max() < 2
    if colour == NEGATIVE and rng.random() < 0.15:
        picture = picture[..., rng.permutation(3)]
    if not grey or colour == NEGATIVE:
        picture = COLOURS[colour].apply(picture[None])[0]
    picture = _as_loaded(TURNS[turn].apply(picture[None])[0], rng)
    return square(picture, side), (turn, colour, kind, grey, source, row)


def _drawn(sampler: Sampler, kind: str, side: int, rng: Rng) -> tuple[str, int, Array]:
    """A source, a place in it, and that image."""
    if kind == "photograph":
        shares = [0.47, 0.47, 0.04, 0.02] if side == CLOSE else [0.27, 0.27, 0.44, 0.02]
        source = rng.choice(["photos", "photos_more, even", "photos64", "faces_yale"], p=shares)
    elif kind == "drawing":
        source = rng.choice(DRAWINGS)
    elif (share := rng.random()) < 0.45:
        source = rng.choice(OTHERS)
    elif share < 0.7:
        source = rng.choice([name for name in MADE if name not in SCENES])
    else:
        maker, size = lookalikes.KINDS[rng.integers(len(lookalikes.KINDS))], rng.choice([96, 168])
        return maker.__name__, -1, maker(sampler.canvas((size, size), rng.integers(1 << 62), rng))
    if source in MADE:
        return (
            source,
            -1,
            sampler.make(source, rng.integers(64, 224, 2).tolist(), rng.integers(1 << 62), rng),
        )
    pool = sampler.pools[source]
    rows = rng.integers(len(pool), size=3 if side == CLOSE else 1)
    row = max(rows, key=lambda k: min(*pool[k].shape[:2], 100))
    return source, row, pool[row]


def _varied(image: Array, kind: str, side: int, rng: Rng) -> Array:
    """RGB bytes: cropped, shrunken and lit as the pictures of data sets are."""
    if image.shape[2] in (2, 4) and image.dtype == np.uint8 and rng.random() < 0.4:
        opacity = image[..., -1:] / 255
        image = as_bytes(image[..., :-1] * opacity + rng.choice([0, 255, 255]) * (1 - opacity))
    picture = shown(image if image.shape[2] <= 4 else image[..., :3])[:, :: rng.choice([1, -1])]
    if kind != "drawing" and rng.random() < 0.75:
        least = 0.55 if min(picture.shape[:2]) > 64 else 0.8
        height, width = (rng.uniform(least, 1, 2) * picture.shape[:2]).astype(int) + 1
        top, left = (
            rng.integers(max(picture.shape[k] - n, 0) + 1) for k, n in enumerate((height, width))
        )
        picture = picture[top : top + height, left : left + width]
    sizes = (96, 128, 400, 400, 400, 400) if side == CLOSE else (24, 32, 32, 32, 48, 64, 400, 400)
    if (size := rng.choice(sizes)) < min(picture.shape[:2]):
        picture = resized(np.ascontiguousarray(picture), size, size, rng.choice([1, 2, 3, 4]))
    if rng.random() < 0.1:
        picture = as_bytes(picture @ np.float32([0.299, 0.587, 0.114]))[..., None].repeat(3, axis=2)
    if rng.random() < 0.4:
        shade = picture.mean(axis=2, keepdims=True)
        picture = (shade + (picture - shade) * rng.uniform(0.6, 1.3)).clip(0, 255) / 255
        balance = 1 + rng.normal(0, 0.035, 3) * (np.ptp(picture, axis=2).max() > 0.01)
        picture = as_bytes(255 * balance * rng.uniform(0.6, 1.1) * picture ** rng.uniform(0.7, 1.6))
    if rng.random() < 0.08:
        picture = through_jpeg(np.ascontiguousarray(picture), int(rng.integers(25, 80)))
    return picture


def _as_loaded(picture: Array, rng: Rng) -> Array:
    """What a loader does afterwards: it pads, normalises, or gives floats, which are stretched."""
    if rng.random() < 0.06:
        axis, margins = rng.integers(2), [(0, 0)] * 3
        margin = int(picture.shape[axis] * rng.uniform(0.05, 0.25))
        margins[axis] = (margin, margin) if rng.random() < 0.6 else (0, 2 * margin)
        picture = np.pad(picture, margins, constant_values=rng.choice([0, 0, 114, 255]))
    if (style := rng.random()) < 0.15:
        floats = (picture / 255 - MEAN) / SPREAD if style < 0.1 else picture / 255
        picture = to_bytes(floats[None])[0]
    return picture
