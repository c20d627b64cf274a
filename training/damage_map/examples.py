"""The map's examples: clean pictures, and their twins with composed damage or a planted fault."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from training import composing, planting
from training.composing import Pair
from training.data.manifest import SOURCES
from training.made import KINDS
from training.made.canvas import resized
from training.parallel import on_all_cores
from training.sampling import Drawn, Rng, Sampler
from training.tiny import scaled
from ungarble._core import Array
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.code_length import coding_cost
from ungarble.diagnosis.evidence.damage_map import APPEARANCES, Appearance
from ungarble.diagnosis.evidence.detector import detect
from ungarble.diagnosis.evidence.map_inputs import CELLS, prepare_map_inputs, summarise_cells
from ungarble.diagnosis.registry import list_signs
from ungarble.transforms import InView, Region

MAP_SIDE = CELLS // 2
DRAWS = 1000  # in one job
CLEAN = -1  # in place of an appearance
PLANS = {"composed": 0.5, "planted": 0.11, "clean": 0.31, "thumbnails": 0.08}
DAMAGED = {"photographs": 0.58, "collections": 0.12, "packages": 0.1, "pages": 0.2}
UNDAMAGED = {"photographs": 0.06, "collections": 0.08, "packages": 0.33, "made": 0.3, "seams": 0.23}
"""The shares of the sections from which pictures are drawn, to be damaged or to stay clean."""
COLLECTIONS = [name for name, source in SOURCES.items() if source.path.startswith("github/")]
PAGES = ["screens"] * 3 + ["text", "charts", "line drawings", "receipts"]
PAGES += ["opencv-doc", "gimp-help-en", "python-astropy-doc", "openclipart-png"]
SEAMS = ["four picture mosaics", "collages", "batch grids", "padded batches", "screens"]
SEAMS += ["training recipes"] * 4
NOTICEABLE = 9.0  # levels by which damage must move some statistic of the cells that it strikes
LIKE_NOISE = ("barcodes", "pixel art")  # if they are large, or resized
LOOKS: dict[str, Appearance] = {
    **dict.fromkeys(["strides", "rows", "text_mode", "tears", "torn-frame"], "sheared rows"),
    **dict.fromkeys(["layout", "rolls", "tiles"], "misplaced blocks"),
    **dict.fromkeys(["permutation", "pixel_formats", planting.OTHER], "scrambled pixels"),
    "filled-tail": "missing data",
}
"""The appearance of each family. That of any other is "wrong values"."""


class Examples(NamedTuple):
    """A row for each picture: the inputs of the network, and then the truth."""

    grids: Array
    facts: Array
    opinions: Array
    appearances: Array  # indices into APPEARANCES, or CLEAN
    struck: Array  # (n, MAP_SIDE, MAP_SIDE): the share of each cell, of 255
    causes: Array  # the source of a clean picture, or the damage, for looking into mistakes


class _Labelled(NamedTuple):
    image: Array
    cause: str
    appearance: Appearance | None = None
    struck: Array | None = None


def make_examples(sampler: Sampler, draws: int, seed: int) -> list[Examples]:
    """Make the examples of so many draws, most of which give a clean and a damaged picture."""
    seeds = [(seed, job) for job in range(-(-draws // scaled(DRAWS, 20)))]
    return list(on_all_cores(partial(_run_job, sampler), seeds))


def _run_job(sampler: Sampler, seed: tuple[int, int]) -> Examples:
    rng, rows = np.random.default_rng(seed), []
    for plan in rng.choice(list(PLANS), scaled(DRAWS, 20), p=list(PLANS.values())):
        for image, cause, appearance, struck in _DRAWS[plan](sampler, rng):
            if min(image.shape[:2]) < 8 or (image == image[0, 0]).all():
                continue
            inputs = prepare_map_inputs(image[None], detect(image[None]))
            label = APPEARANCES.index(appearance) if appearance else CLEAN
            cells = np.full((MAP_SIDE, MAP_SIDE), 255 * bool(appearance), np.uint8)
            if struck is not None:
                cells = np.asarray(
                    Image.fromarray(struck).resize(cells.shape, Image.Resampling.BOX)
                )
            rows.append((*(each[0] for each in inputs), label, cells, cause))
    return Examples(*map(np.array, zip(*rows, strict=True)))


def _draw_source(sampler: Sampler, rng: Rng, shares: dict[str, float]) -> str:
    section = rng.choice(list(shares), p=list(shares.values()))
    names = {"collections": COLLECTIONS, "pages": PAGES, "seams": SEAMS}.get(section)
    if section == "photographs" and "photos" in sampler.pools and rng.random() < 0.96:
        return "photos"  # the others are small
    names = [name for name in names or () if name in sampler.pools or name in KINDS]
    return names[rng.integers(len(names))] if names else sampler.source(rng, section)


def _draw_picture(sampler: Sampler, rng: Rng, shares: dict[str, float]) -> Drawn:
    """Draw one picture as its source holds it, or varied, or at the size of a video."""
    source, way = _draw_source(sampler, rng, shares), rng.random()
    if way < 0.03 and (frame := sampler.draw_frame(rng)).source not in LIKE_NOISE:
        return frame
    if source in KINDS and source not in LIKE_NOISE and way < (0.7 if source in PAGES else 0.3):
        shape = rng.integers(200, 500, 2).tolist()
        return Drawn(source, sampler.make(source, shape, rng.integers(1 << 62), rng)[None], True)
    if source in KINDS or way > 0.72:
        return sampler.draw(source, rng, small=False)
    pool = sampler.pools[source]
    image = max((pool[k] for k in rng.integers(len(pool), size=2)), key=np.size)
    if min(image.shape[:2]) > 200 and image.dtype == np.uint8 and rng.random() < 0.6:
        size = (np.multiply(image.shape[:2], rng.uniform(0.45, 0.8))).astype(int)
        image = resized(image, *size, int(rng.choice([0, 2, 3])))
    if source == "photos" and rng.random() < 0.4:  # as if there were more of them
        image = np.rot90(image, rng.choice([0, 0, 1, 2, 3]))[..., rng.permutation(image.shape[2])]
    return Drawn(source, np.ascontiguousarray(image[None, :, :: rng.choice([1, -1])]), True)


def _make_screen(sampler: Sampler, rng: Rng, height: int, width: int) -> Array:
    return sampler.make("screens", (height, width), rng.integers(1 << 62), rng)


def _label_pair(sampler: Sampler, rng: Rng, pair: Pair, source: str) -> Iterator[_Labelled]:
    pair = composing.handle(pair, rng, partial(_make_screen, sampler, rng))
    if pair.cause == "tears" or _is_noticeable(pair):
        yield _Labelled(pair.damaged, pair.cause, pair.appearance, pair.struck)
    if rng.random() < 0.45:
        yield _Labelled(pair.clean, source)


def _is_noticeable(pair: Pair) -> bool:
    """Test whether damage changed the texture of its part. Shuffled gravel is still gravel."""
    struck = np.asarray(Image.fromarray(pair.struck).resize((CELLS, CELLS), Image.Resampling.BOX))
    if not struck.any():
        return False
    grids = (summarise_cells(each[None])[0, 4:] for each in (pair.clean, pair.damaged))
    before, after = (np.sort(grid[:, struck > 0], axis=1, kind="stable") for grid in grids)
    quantiles = (np.array([0.1, 0.5, 0.8, 0.95]) * before.shape[1]).astype(int)
    changes = np.abs(after[:, quantiles].astype(int) - before[:, quantiles])
    return bool(np.sort(changes, axis=None)[-4] > NOTICEABLE)


def _draw_composed(sampler: Sampler, rng: Rng) -> Iterator[_Labelled]:
    drawn = _draw_picture(sampler, rng, DAMAGED)
    picture = drawn.images[0]
    if picture.dtype != np.uint8 or picture.shape[2] > 4 or min(picture.shape[:2]) < 48:
        return
    if picture.shape[2] in (2, 4):
        picture = np.where(
            picture[..., -1:] > 127, picture[..., :-1], np.uint8(rng.choice([0, 255]))
        )
    pairs = (composing.compose(picture, rng) for _ in range(3))
    if not (pair := next(filter(None, pairs), None)):
        return
    for each in _label_pair(sampler, rng, pair, drawn.source):
        if rng.random() < 0.05:
            each = each._replace(image=np.dstack([each.image, 255 + 0 * each.image[..., 0]]))
        elif rng.random() < 0.05:
            each = each._replace(image=each.image / np.float32(255))
        yield each


def _plant(images: Array, rng: Rng) -> Iterator[_Labelled]:
    """Plant a fault of the registry, or a sign, if it leaves the picture harder to code."""
    if rng.random() < 0.05 and images.dtype == np.uint8 and images.shape[3] in (1, 3):
        sign = rng.choice(list_signs())
        damaged = sign.plant(images, rng)[0]
        if (struck := composing.find_struck(images[0], damaged)) is not None and sign.recognise(
            damaged[None]
        ):
            yield _Labelled(damaged, sign.name, LOOKS.get(sign.name, "wrong values"), struck)
    elif done := planting.damage(images, rng):
        struck, transform = None, done.transform
        if isinstance(transform, InView) and isinstance(transform.view, Region):
            struck = transform.view.apply(255 + 0 * transform.view.undo(done.images[..., :1] > 0))
            struck = struck[0, ..., 0].astype(np.uint8)
        if done.images.shape != images.shape or done.lossy or _is_rougher(done.images, images):
            yield _Labelled(
                done.images[0], done.family, LOOKS.get(done.family, "wrong values"), struck
            )


def _is_rougher(damaged: Array, clean: Array) -> bool:
    before, after = (coding_cost(each)[0] for each in (clean, damaged))
    return bool(after > 1.0005 * before + 60 and before > 0.5 * clean[0, ..., 0].size)


def _draw_planted(sampler: Sampler, rng: Rng) -> Iterator[_Labelled]:
    drawn = _draw_picture(sampler, rng, DAMAGED)
    yield from _plant(drawn.images[:, :320, :320].copy(), rng)


def _draw_clean(sampler: Sampler, rng: Rng) -> Iterator[_Labelled]:
    drawn = _draw_picture(sampler, rng, UNDAMAGED)
    image = drawn.images[0]
    if (
        drawn.source == "packed values"
    ):  # they look garbled, and a family of their own explains them
        return
    handled = 0 if drawn.source in LIKE_NOISE else 0.3
    if image.dtype == np.uint8 and image.shape[2] in (1, 3) and rng.random() < handled:
        pair = Pair(image, image, 0 * image[..., 0], "wrong values", "")
        image = composing.handle(pair, rng, partial(_make_screen, sampler, rng)).clean
    yield _Labelled(image, drawn.source)


def _draw_thumbnails(sampler: Sampler, rng: Rng) -> Iterator[_Labelled]:
    """Draw small images that the detector suspects, since only those are shown to the map."""
    source = _draw_source(sampler, rng, UNDAMAGED | {"packages": 0.5, "made": 0.3, "seams": 0.06})
    drawn = sampler.draw(source, rng, 3 if source in KINDS else 24)
    if source != "packed values" and min(drawn.images.shape[1:3]) >= 8:
        odds = detect(drawn.images).log_odds
        for k in np.argsort(-odds)[:2]:
            if odds[k] > thresholds.SEARCHED:
                yield _Labelled(drawn.images[k], source)
    if rng.random() < 0.5:
        yield from _plant(sampler.draw(_draw_source(sampler, rng, DAMAGED), rng).images, rng)


_DRAWS = {
    "composed": _draw_composed,
    "planted": _draw_planted,
    "clean": _draw_clean,
    "thumbnails": _draw_thumbnails,
}
