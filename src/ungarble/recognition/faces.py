"""`enroll` a gallery of aligned faces, and `identify` others against it.

A match says which gallery face is nearest. It is no proof of who someone is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

import numpy as np

from ungarble._core import Array, InputError, PathLike
from ungarble._display import Displayed
from ungarble._saved import Format
from ungarble.datasets import Images, Skipped, claim
from ungarble.datasets.collections import collect
from ungarble.recognition import framing
from ungarble.recognition.face_spaces import FaceSpace, Method, distances, learn_space, views

FORMAT = Format("face gallery", 1)
PIXELS = 1600  # of a face as it is compared
FOLDS = 5
STRANGERS_NAMED = 0.1  # the share that the threshold aims to let through
CANDIDATES = 5


@dataclass(frozen=True, eq=False)
class Gallery(Displayed):
    people: tuple[str, ...]
    threshold: float  # a face that is farther from everyone is a stranger's
    size: tuple[int, int]
    box: framing.Box = field(repr=False)
    space: FaceSpace = field(repr=False)
    points: Array = field(repr=False)
    owners: Array = field(repr=False)  # each point's place in `people`
    portraits: Array = field(repr=False)  # one face of each person
    skipped: tuple[Skipped, ...] = ()

    def as_json(self) -> dict[str, Any]:
        record = {name: getattr(self, name) for name in ("people", "threshold", "size", "box")}
        return record | {"method": self.space.method, "skipped": [vars(s) for s in self.skipped]}

    def save(self, path: PathLike) -> None:
        arrays = {"mean": self.space.mean, "axes": self.space.axes}
        FORMAT.save(
            path,
            self.as_json(),
            arrays | {"points": self.points, "owners": self.owners, "portraits": self.portraits},
        )


def load_gallery(path: PathLike) -> Gallery:
    with FORMAT.opened(path) as (notes, arrays):
        space = FaceSpace(notes["method"], arrays["mean"], arrays["axes"])
        people, size, box = (tuple(notes[key]) for key in ("people", "size", "box"))
        skipped = tuple(Skipped(**each) for each in notes["skipped"])
        return Gallery(
            people,
            notes["threshold"],
            size,
            box,
            space,
            arrays["points"],
            arrays["owners"],
            arrays["portraits"],
            skipped,
        )


def enroll(
    images: Images,
    *,
    labels: Sequence[object] | Array | None = None,
    method: Method = "discriminant",
    components: int | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Gallery:
    """Learn the people of a folder with a subfolder for each, or of images with `labels`."""
    if method not in get_args(Method):
        raise InputError(f"no method is called {method!r}: choose {' or '.join(get_args(Method))}")
    found = collect(images)
    output = None if out is None else claim(out, found.origin.paths, overwrite=overwrite)
    rows = found.by_label(labels)
    if len(rows) < 2:
        where = found.origin.address or "the gallery"
        raise InputError(f"{where} needs two people or more, each with a subfolder or a label")
    upright = list(map(framing.grey, found.images, found.orientations))
    planes = [upright[row] for each in rows.values() for row in each]
    owners = np.arange(len(rows)).repeat([len(each) for each in rows.values()])
    places = [framing.find_face(plane) for plane in planes]
    cropped = [plane for plane, place in zip(planes, places, strict=True) if place is None]
    box = framing.box_in_frame(cropped)
    aspect = np.median([each.shape[0] / each.shape[1] for each in cropped]) if cropped else 1.2
    size = (max(round(np.sqrt(PIXELS * aspect)), 1), max(round(np.sqrt(PIXELS / aspect)), 1))
    faces = np.stack(
        [framing.framed(*each, box, size) for each in zip(planes, places, strict=True)]
    )
    if not np.ptp(faces, axis=0).any():
        raise InputError("the gallery's images are all the same")
    shown, shown_owners = views(faces, owners, method)
    space = learn_space(shown, shown_owners, method, components)
    limit = _threshold(faces, owners, space, components)
    points = space.place(shown).astype(np.float32)
    portraits = (255 * faces[np.unique(owners, return_index=True)[1]]).clip(0, 255).astype(np.uint8)
    gallery = Gallery(
        tuple(rows), limit, size, box, space, points, shown_owners, portraits, tuple(found.skipped)
    )
    if output:
        with output.staged() as file:
            gallery.save(file)
    return gallery


def _threshold(faces: Array, owners: Array, whole: FaceSpace, components: int | None) -> float:
    """Each person plays the stranger, in a space that was learnt without them."""
    count, nearest = owners.max() + 1, []
    for fold in range(min(FOLDS, count)):
        strange = owners % FOLDS == fold
        known = views(faces[~strange], owners[~strange], whole.method)
        space = learn_space(*known, whole.method, components) if count > 3 else whole
        apart = distances(space.place(faces[strange]), space.place(known[0]), known[1], count)
        nearest.append(apart.min(axis=1))
    return float(np.quantile(np.concatenate(nearest), STRANGERS_NAMED))


@dataclass(frozen=True)
class Match:
    name: str
    person: str | None  # None for a stranger
    nearest: str
    distance: float
    candidates: tuple[tuple[str, float], ...]  # nearest first


@dataclass(frozen=True)
class Matches(Displayed):
    images: tuple[Match, ...]
    threshold: float
    skipped: tuple[Skipped, ...]
    faces: Array = field(repr=False)  # as they were framed
    gallery: Gallery = field(repr=False)

    def as_json(self) -> dict[str, Any]:
        lists = {key: [vars(each) for each in getattr(self, key)] for key in ("images", "skipped")}
        return lists | {"threshold": self.threshold}


def identify(images: Images, model: Gallery | PathLike) -> Matches:
    """The nearest people to each face. In a wider picture, the largest face is found first."""
    gallery, found = model if isinstance(model, Gallery) else load_gallery(model), collect(images)
    planes = map(framing.grey, found.images, found.orientations)
    faces = np.stack(
        [framing.framed(p, framing.find_face(p), gallery.box, gallery.size) for p in planes]
    )
    table = distances(
        gallery.space.place(faces), gallery.points, gallery.owners, len(gallery.people)
    )
    matches = []
    for name, row in zip(found.names, table, strict=True):
        ranked = tuple((gallery.people[k], float(row[k])) for k in np.argsort(row)[:CANDIDATES])
        nearest, distance = ranked[0]
        matches.append(
            Match(
                name, nearest if distance <= gallery.threshold else None, nearest, distance, ranked
            )
        )
    return Matches(tuple(matches), gallery.threshold, tuple(found.skipped), faces, gallery)
