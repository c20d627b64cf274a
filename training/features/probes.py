"""Compute each set of features on fixed images, so that any change to them shows in the values.

A probe returns one flat array for each named feature. Its images come from lossless bundled files
by exact arithmetic, with no resizing and no random numbers, so they are the same everywhere.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from importlib.util import find_spec

import numpy as np
import skimage.data

from ungarble import transforms
from ungarble._core import Array
from ungarble.datasets import Hints
from ungarble.demo.garbled import cifar
from ungarble.diagnosis.buffers.clues import Clues
from ungarble.diagnosis.buffers.codecs import measure_codec, sample_pairs
from ungarble.diagnosis.buffers.penalties import Traits
from ungarble.diagnosis.buffers.seams import Profile, Rows
from ungarble.diagnosis.buffers.search import readings
from ungarble.diagnosis.evidence import assessment, detector_inputs
from ungarble.diagnosis.evidence.detector import detect
from ungarble.diagnosis.evidence.extractor import Extractor
from ungarble.diagnosis.evidence.levels import to_colours
from ungarble.diagnosis.evidence.map_inputs import PLANES, prepare_map_inputs
from ungarble.diagnosis.evidence.record import FIELDS
from ungarble.diagnosis.evidence.reference.features import describe
from ungarble.diagnosis.evidence.vision import gamut, loading
from ungarble.diagnosis.evidence.vision import views as vision_views
from ungarble.diagnosis.faults.rolled_lines.alignment import measure_features
from ungarble.diagnosis.faults.tiles.edges import Grid, cut_edges
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.registry import registered
from ungarble.diagnosis.views.family import FaultInView
from ungarble.recognition import finding, poses
from ungarble.transforms import NAMED, Raw, Transform
from ungarble.transforms.pixel_formats import COMPRESSED, FORMATS

Values = dict[str, Array]


class Unavailable(Exception):
    """A probe needs something that is not installed."""


@cache
def _photograph() -> Array:
    return skimage.data.astronaut()[20:212, 100:356].copy()


def _images() -> list[Array]:
    """List (height, width, channels) images of each size, type and number of channels."""
    small, photo = cifar(), _photograph()
    words = photo[::2, ::3].astype(np.uint16)
    return [
        small[0],
        small[1, :21, :27, :1],
        small[2, ..., :2],
        photo,
        np.dstack([photo[:70, :90], 255 * (photo[:70, :90, 0] > 150).astype(np.uint8)]),
        words * 200 + words[::-1] % 199,
        (photo[::3, ::2] - np.float32(100)) / 64,
        np.dstack([small[3], small[4]]),
    ]


def _by_column(rows: Iterable[Sequence[float]], names: Iterable[object]) -> Values:
    return dict(zip(map(str, names), np.array(list(rows), float).T, strict=True))


def _project(arrays: Iterable[Array]) -> Array:
    """Reduce each array to its mean and two projections, which respond to a change anywhere."""
    numbers = []
    for flat in (np.ravel(each).astype(float) for each in arrays):
        weights = np.arange(len(flat)) ** 2 % [[1009], [1013]] / [[504], [506]] - 1
        numbers += [flat.mean(), *(weights @ flat / len(flat) ** 0.5)]
    return np.array(numbers)


def probe_detector_views() -> Values:
    seen = [detector_inputs.prepare_inputs(image[None]) for image in _images()]
    planes = [detector_inputs.expand_planes(each.crops)[0] for each in seen]
    traits = _by_column(
        (s.traits[0] for s in seen), (f"trait {k}" for k in range(detector_inputs.TRAITS))
    )
    return traits | {
        f"plane {k}": _project(x[:, k] for x in planes) for k in range(detector_inputs.PLANES)
    }


def probe_map_inputs() -> Values:
    large = np.tile(_photograph(), (3, 5, 1))
    seen = [prepare_map_inputs(x[None], detect(x[None])) for x in (*_images(), large, large[:30])]
    facts = _by_column((x.facts[0] for x in seen), (f"fact {k}" for k in range(seen[0].facts.size)))
    planes = {f"plane {k}": _project(x.grids[0, k] for x in seen) for k in range(PLANES)}
    return facts | planes | {"detector": np.array([x.opinions[0, 0] for x in seen])}


def _repairs() -> Iterator[tuple[Extractor, Hypothesis]]:
    """Yield damaged images with their true repair, for each way in which evidence is measured."""
    families = {fault.name: fault for fault in registered()}
    small, photo = cifar()[:2], _photograph()[None, :96, :128]
    words = photo.astype(np.uint16) * 200 + photo[:, ::-1] % 199
    large = np.tile(_photograph().repeat(2, axis=0).repeat(2, axis=1), (3, 3, 1))[None, :, :1200]
    shuffle = transforms.Permutation((np.arange(1024) * 333 % 1024).reshape(32, 32))
    cases: list[tuple[str, Transform, Array]] = [
        ("layout", NAMED["chw-as-hwc"], small),
        ("layout", NAMED["swapped-sides"], photo),
        ("layout", transforms.Patches(8, "hwpqc", "whpqc"), photo[..., :1]),
        ("permutation", shuffle, small),
        ("pixel_formats", transforms.Decoding("rgb24", "rgba"), photo),
        ("rolls", transforms.Roll(31, 50), photo),
        ("rolls", transforms.Roll(0, 60), photo / np.float32(256)),
        ("rows", NAMED["fields"], small),
        ("strides", transforms.Stride(padding=3, aligned=False), photo),
        ("tiles", transforms.Tiles(2, 2, (1, 3, 2, 0)), photo),
        ("values", NAMED["byteswap"], words),
        ("values", NAMED["sign"], small),
        ("values", NAMED["sign"], large),
        ("values", NAMED["sign"], np.concatenate([photo[..., :2], photo[..., 2:] & 0x80], axis=3)),
    ]
    for family, transform, clean in cases:
        yield Extractor(transform.apply(clean)), Hypothesis(transform, faults=(families[family],))
    chain = transforms.chain(NAMED["interlace"], NAMED["sign"])
    faults = (families["rows"], families["values"])
    yield Extractor(chain.apply(photo)), Hypothesis(chain, doubt="doubted", faults=faults)
    region = FaultInView(families["rolls"], transforms.Region((96, 128), (32, 96), (0, 128)))
    partly = transforms.InView(region.view, transforms.Roll(0, 50))
    yield Extractor(partly.apply(photo)), Hypothesis(partly, faults=(region,), proof=0.5)
    planar = Hypothesis(NAMED["chw-as-hwc"], faults=(families["layout"],))
    yield Extractor(planar.transform.apply(photo), lossy=True), planar


def probe_evidence() -> Values:
    """Measure the evidence for repairs. It includes the detector's outputs."""
    rows = [extractor.extract(hypothesis) for extractor, hypothesis in _repairs()]
    assert all(map(len, rows)), "a true repair no longer saves any bits"
    return _by_column(np.concatenate(rows), FIELDS)


def probe_pooling() -> Values:
    """Pool made-up evidence and log-odds, for four rival repairs of seven images."""
    evidence = np.arange(4 * 7 * len(FIELDS)).reshape(4, 7, -1) ** 2 % 997 + 1.0
    odds = np.arange(4 * 7).reshape(4, 7) ** 2 % 31 / 3 - [[2], [4], [7], [14]]
    rows = np.concatenate([assessment.pool(evidence[:n], odds[:n])[0] for n in (1, 4)])
    pooled = assessment.Pooled._fields
    medians = {"medians": _project(rows[:, len(pooled) :])}
    return _by_column(rows[:, : len(pooled)], pooled) | medians


def probe_appearance() -> Values:
    every_colour = (np.indices((8, 8, 8)).T.reshape(16, 32, 3) * 33).astype(np.uint8)
    rows = [describe(image[None])[0] for image in (*_images()[:-1], every_colour)]
    return _by_column(rows, (f"feature {k}" for k in range(len(rows[0]))))


def probe_vision_views() -> Values:
    portraits = [vision_views.portrait(image) for image in _images()[:-1]]
    return {
        "views": _project(portraits),
        "colours": _project(vision_views.patch_colours(x[None]) for x in portraits),
        "places": vision_views.places(49).ravel(),
    }


def probe_backbone_tokens() -> Values:
    if not all(map(find_spec, loading.LIBRARIES)) or not (backbone := loading.Vision().backbone):
        raise Unavailable("it needs the vision extra, and the backbone's weights")
    tokens = backbone.tokens(_photograph()[None, :98, :98])[0]
    return {f"tapped layer {k}": _project(layer[::7]) for k, layer in enumerate(tokens)}


def probe_face_windows() -> Values:
    pictures = [poses.Pyramid(poses.grey(image)) for image in _images()[3:7]]
    places = np.array([[40 + 30j, 14], [45 + 35j, 40 + 12j]])
    window = poses.grid((finding.WINDOW, finding.WINDOW), finding.REACH)
    return {
        "levels": _project(each.level(k) for each in pictures for k in (-1, 0, 4)),
        "windows": _project(each.cut(places, window) for each in pictures),
    }


def _write_buffer(
    name: str, height: int, width: int, frames: int = 1, header: int = 0, padding: int = 0
) -> Array:
    form = FORMATS[name]
    pictures = [_photograph()[9 * k :, 5 * k :][:height, :width] for k in range(frames)]
    raw = replace(Raw.of(form, height, width), frames=frames, header=header, padding=padding)
    return raw.apply(np.concatenate(pictures)[None, ..., : form.channels]).ravel()


def probe_buffer_traits() -> Values:
    """Describe some right and wrong readings of buffers.

    Each is chosen by its (height, width, frames, header), so that neither new weights nor a search
    that proposes further readings count as a change.
    """
    noise = (np.arange(300) ** 3 % 251).astype(np.uint8)
    framed = np.concatenate([noise, _write_buffer("gray", 96, 128), noise[:84]])
    padded = _write_buffer("rgb24", 96, 125, header=54, padding=6)
    clip = _write_buffer("gray", 64, 128, frames=3)
    flat = np.kron(_photograph()[:96:16, :128:32, 1], np.ones((16, 32), np.uint8))
    flat[:, :64] = flat[:, :1]
    cases = [
        (np.r_[noise[:40], flat.ravel()], "int8", "", [(96, 128, 1, 40)]),
        (padded, "rgb24", "", [(96, 125, 1, 54), (96, 127, 1, 0)]),
        (_write_buffer("yuv420p", 96, 128, frames=2), "yuv420p", "", [(96, 128, 2, 0)]),
        (clip, "nv12", "", [(64, 128, 2, 0), (128, 128, 1, 0)]),
        (framed, "gray", "", [(96, 128, 1, 300), (99, 128, 1, 0)]),
        (_write_buffer("gray", 20, 240), "gray", "frame_120x40.raw", [(20, 240, 1, 0)]),
    ]
    rows = []
    for data, form, name, wanted in cases:
        found = readings(data, Clues(Hints(pixel_format=form), name))
        by_layout = {(*x.raw.shape[:2], x.raw.frames, x.raw.header): x for x in reversed(found)}
        assert by_layout.keys() >= set(wanted), "the search no longer proposes a probed reading"
        for each in map(by_layout.__getitem__, wanted):
            rows.append([each.bits, each.score - each.traits.penalty, *each.traits])
    return _by_column(rows, ("bits", "code", *Traits._fields))


def probe_codec_signs() -> Values:
    """Decode the bytes of a photograph, and of noise, as blocks of several codecs."""
    buffers = _photograph().ravel()[:9600], (np.arange(9600) ** 3 % 251).astype(np.uint8)
    forms = [COMPRESSED[name] for name in ("bc1", "bc3", "bc7", "etc1")]
    rows = [measure_codec(sample_pairs(x, 0, f.planes[0].block), f) for x in buffers for f in forms]
    return {"signs": np.ravel(rows)}


def probe_tile_edges() -> Values:
    """Cut each side of the tiles of a ragged grid, from a picture with alpha."""
    picture = _photograph()[40:54, 60:71]
    colours = to_colours(np.dstack([picture, picture[::-1, :, 0]]))
    grid = Grid((0, 8, 14), (0, 4, 8, 11))
    lines, context = zip(*(cut_edges(colours, grid, side) for side in range(4)), strict=True)
    return {"lines": np.concatenate(lines, None)[::29] * 1.0, "context": np.ravel(context)}


def probe_row_starts() -> Values:
    features = itertools.chain(*measure_features(_photograph()[40:45, 60:90]))
    return {f"feature {k}": each.ravel()[:: each.size // 8] for k, each in enumerate(features)}


def probe_frame_seams() -> Values:
    frame = _photograph()[:64, 60:188]
    data = np.concatenate([frame[..., 0], frame[..., 1], frame[..., 2]]).ravel()
    profile = Profile(Rows(data, FORMATS["gray"].planes[0], 128, 128), 0)
    likeness = np.array([profile.resemblance(height) for height in (48, 64, 96)])
    return {"seams": profile.seams[4::4], "resemblance": likeness}


def probe_gamut() -> Values:
    given = [_photograph()[None, ..., order].astype(np.float32) for order in ([0, 1, 2], [2, 0, 1])]
    return {"out of range": np.array([*map(gamut._impossible, given)])}


PROBES: dict[str, Callable[[], Values]] = {
    "detector_views": probe_detector_views,
    "map_inputs": probe_map_inputs,
    "evidence": probe_evidence,
    "pooling": probe_pooling,
    "appearance": probe_appearance,
    "vision_views": probe_vision_views,
    "backbone_tokens": probe_backbone_tokens,
    "face_windows": probe_face_windows,
    "codec_signs": probe_codec_signs,
    "tile_edges": probe_tile_edges,
    "row_starts": probe_row_starts,
    "buffer_traits": probe_buffer_traits,
    "frame_seams": probe_frame_seams,
    "gamut": probe_gamut,
}
