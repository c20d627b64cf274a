"""`identify`: find the faces in pictures, and name those that are clearly somebody's in a gallery.

A match says which gallery face is nearest. It is no proof of who someone is.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ungarble._core import Array, PathLike
from ungarble._display import Displayed
from ungarble.datasets import Images, Skipped, Source
from ungarble.datasets.collections import none_usable, open_plain, pictures
from ungarble.recognition import framing
from ungarble.recognition.calibration import clear
from ungarble.recognition.descriptors import DESCRIPTORS
from ungarble.recognition.finding import find_faces
from ungarble.recognition.gallery import Gallery, load_gallery
from ungarble.recognition.poses import Box, Pyramid, box_of, compose, grey

CANDIDATES = 5
BATCH = 256  # views that are compared at once
MOST_FRAMES = 1000  # of one video

Outcome = Literal["named", "unsure", "stranger", "no face"]


@dataclass(frozen=True)
class Match:
    """One face, or a picture that has none.

    Attributes:
        name: Of the picture.
        box: Left, top, width and height of the face, in pixels; None if there is none.
        outcome: "named", "unsure", "stranger" or "no face".
        person: None unless the face is named.
        nearest: The person who is most like it, even if it is not named.
        distance: From that person, in the face space.
        candidates: Up to five people with their distances, the nearest first.

    Example:
        >>> from ungarble.demo.examples import portraits
        >>> faces = portraits([0, 1], 2, np.random.default_rng(0))
        >>> gallery = enroll(faces, labels=["Ann", "Ann", "Bo", "Bo"])
        >>> (match,) = identify(faces[:1], gallery).images
        >>> match.outcome, [person for person, _ in match.candidates]
        ('named', ['Ann', 'Bo'])
    """

    name: str
    box: Box | None
    outcome: Outcome
    person: str | None
    nearest: str
    distance: float
    candidates: tuple[tuple[str, float], ...]

    @property
    def answer(self) -> str:
        """The person's name, or in a word or two why there is none."""
        words = {"unsure": "(unsure)", "stranger": "(a stranger)", "no face": "(no face)"}
        return words[self.outcome] if self.person is None else self.person


@dataclass(frozen=True)
class Matches(Displayed):
    """The faces in some pictures.

    Attributes:
        images: A `Match` for each face, and for each picture without one.
        threshold: The distance beyond which no face is named.
        skipped: What was not searched.
        source: The path of the pictures.

    Example:
        >>> from ungarble.demo.examples import portraits
        >>> faces = portraits([0, 1], 2, np.random.default_rng(0))
        >>> gallery = enroll(faces, labels=["Ann", "Ann", "Bo", "Bo"])
        >>> matches = identify(faces[:1], gallery)
        >>> matches.images[0].distance <= matches.threshold
        True
    """

    images: tuple[Match, ...]
    threshold: float
    skipped: tuple[Skipped, ...]
    faces: Array = field(repr=False)  # a portrait for each match
    gallery: Gallery = field(repr=False)
    source: str = ""

    def as_json(self) -> dict[str, Any]:
        """What `ungarble faces identify --json` prints."""
        lists = {key: [vars(each) for each in getattr(self, key)] for key in ("images", "skipped")}
        return lists | {"threshold": self.threshold, "warning": self.gallery.warning}


@dataclass(frozen=True)
class _Query:
    name: str
    box: Box | None
    rows: Array  # the descriptor of each likely view
    portrait: Array


def identify(images: Images, model: Gallery | PathLike) -> Matches:
    """Find the faces in pictures, and name those that clearly match a person of a gallery.

    Args:
        images: A path, an array, or a sequence of images.
        model: A gallery, or its file.

    Returns:
        A match for every face, the largest of a picture first. A picture without a face has one
        too, with no box and no person.

    Example:
        >>> from ungarble.demo.examples import portraits
        >>> faces = portraits([0, 1], 2, np.random.default_rng(0))
        >>> gallery = enroll(faces, labels=["Ann", "Ann", "Bo", "Bo"])
        >>> [match.person for match in identify(faces[[3, 0]], gallery).images]
        ['Bo', 'Ann']
    """
    gallery, source = (
        model if isinstance(model, Gallery) else load_gallery(model),
        open_plain(images),
    )
    wanted, skipped = _thinned(source)
    found = {
        index: _queries(source.names[index], Pyramid(grey(image, batch.orientation)), gallery)
        for index, image, batch in pictures(source, wanted, skipped)
    }
    if not found:
        raise none_usable(skipped)
    queries = [query for index in sorted(found) for query in found[index]]
    matches = map(_match, queries, _distances(queries, gallery), [gallery] * len(queries))
    portraits = np.array([query.portrait for query in queries])
    address = source.origin.address
    return Matches(tuple(matches), gallery.threshold, tuple(skipped), portraits, gallery, address)


def _thinned(source: Source) -> tuple[Array, list[Skipped]]:
    """All images, but of a long video only some frames; and what is left out."""
    wanted, skipped = np.ones(len(source.names), bool), list(source.others)
    for frames in (block.indices for block in source.blocks if block.medium == "video"):
        if (step := -(-len(frames) // MOST_FRAMES)) > 1:
            wanted[frames] = np.arange(len(frames)) % step == 0
            file = source.names[frames[0]].rpartition("#")[0]
            skipped.append(Skipped(file, f"it is long, so only one frame in {step} was searched"))
    return np.flatnonzero(wanted), skipped


def _queries(name: str, picture: Pyramid, gallery: Gallery) -> list[_Query]:
    """Where no face is found, the place where the gallery has its faces is compared."""

    def query(pose: Array, box: Box | None) -> _Query:
        poses = framing.likely_poses(picture, pose, gallery.usual, gallery.space.method)
        views = gallery.frame.cut(picture, poses)
        shown = framing.portrait(picture, pose if box else framing.whole(picture))
        return _Query(name, box, DESCRIPTORS[gallery.space.descriptor](views), shown)

    poses = sorted(find_faces(picture)[0], key=lambda pose: -abs(pose[1]))
    faces = [query(pose, box_of(pose, picture.shape)) for pose in poses]
    return faces or [query(compose(framing.whole(picture), gallery.usual), None)]


def _distances(queries: list[_Query], gallery: Gallery) -> Array:
    """(queries, people), each from the query's nearest view."""
    rows = np.concatenate([query.rows for query in queries])
    table = [
        gallery.space.distances(some, gallery.points, gallery.owners, len(gallery.people))
        for some in np.array_split(rows, len(rows) // BATCH + 1)
    ]
    starts = np.cumsum([0, *(len(query.rows) for query in queries[:-1])])
    return np.minimum.reduceat(np.concatenate(table), starts)


def _match(query: _Query, apart: Array, gallery: Gallery) -> Match:
    ranked = tuple((gallery.people[k], float(apart[k])) for k in np.argsort(apart)[:CANDIDATES])
    nearest, distance = ranked[0]
    outcome: Outcome
    if query.box is None:
        outcome = "no face"
    elif distance > gallery.naming_distance:
        outcome = "stranger" if gallery.validated else "unsure"
    else:
        outcome = "named" if clear(apart[None])[0] else "unsure"
    person = nearest if outcome == "named" else None
    return Match(query.name, query.box, outcome, person, nearest, distance, ranked)
