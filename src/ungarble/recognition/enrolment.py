"""`enroll`: learn the people of a gallery from pictures of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import get_args

import numpy as np

from ungarble._core import Array, InputError, PathLike
from ungarble._scipy import ndimage
from ungarble.datasets import Images, Skipped, claim
from ungarble.datasets.collections import Collection, collect
from ungarble.recognition import framing
from ungarble.recognition.calibration import calibrate
from ungarble.recognition.descriptors import DESCRIPTORS, Descriptor
from ungarble.recognition.face_spaces import Described, Method, learn_space
from ungarble.recognition.finding import find_faces
from ungarble.recognition.gallery import Gallery
from ungarble.recognition.poses import Pyramid, compose, grey

COMPARED: dict[Method, Descriptor] = {"discriminant": "gradients", "eigenfaces": "pixels"}
FOREGROUND = 1.5  # times as wide as any other, a face is the one that its picture is of
NUDGE = 0.08  # half sides: a little more than the finder errs
NUDGES = np.array([*((NUDGE * 1j**k, 1) for k in range(4)), (0, 1 + NUDGE), (0, 1 - NUDGE)])
MOST_NUDGED = {"discriminant": 400, "eigenfaces": 20}  # pictures; more vary enough by themselves
BLUR = 3.0  # pixels of a view; chosen on the even people of ORL, where 2 is too little


@dataclass(frozen=True)
class _Face:
    row: int  # in the collection
    pose: Array
    place: Array  # the pose within its picture
    aspect: float  # of the picture: height over width


def enroll(
    images: Images,
    *,
    labels: Sequence[object] | Array | None = None,
    method: Method = "discriminant",
    components: int | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Gallery:
    """Learn people from pictures of their faces.

    A copy is skipped, as is a picture with no face, or with several and none in the foreground.

    Args:
        images: A folder with a subfolder for each person, or images with `labels`.
        labels: The person in each image.
        method: The face space: a "discriminant" of gradients, or the "eigenfaces" of pixels.
        components: How many principal components to keep.
        out: An `.npz` file to save the gallery in.
        overwrite: Replace `out` if it is a file, or an earlier output.

    Returns:
        The gallery, with how it did on its own pictures.

    Example:
        >>> from ungarble.demo.examples import portraits
        >>> faces = portraits([0, 1], 2, np.random.default_rng(0))
        >>> enroll(faces, labels=["Ann", "Ann", "Bo", "Bo"]).people
        ('Ann', 'Bo')
    """
    if method not in get_args(Method):
        raise InputError(f"no method is called {method!r}: choose {' or '.join(get_args(Method))}")
    found = collect(images)
    output = None if out is None else claim(out, found.origin.paths, overwrite=overwrite)
    gallery = _learn(found, *_faces_by_person(found, labels), method, components)
    if output:
        with output.staged() as file:
            gallery.save(file)
    return gallery


def _picture(found: Collection, row: int) -> Pyramid:
    return Pyramid(grey(found.images[row], found.orientations[row]))


def _faces_by_person(
    found: Collection, labels: Sequence[object] | Array | None
) -> tuple[dict[str, list[_Face]], list[Skipped]]:
    """The face in each picture of each person, and the pictures that gave none."""
    rows, where = found.by_label(labels), found.origin.address or "the gallery"
    if len(rows) < 2:
        raise InputError(f"{where} needs two people or more, each with a subfolder or a label")
    people: dict[str, list[_Face]] = {}
    originals: dict[tuple[str, bytes], int] = {}
    skipped = list(found.skipped)
    for person, row in ((person, row) for person, each in rows.items() for row in each):
        picture = _picture(found, row)
        first = originals.setdefault((person, sha256(picture.level(0).tobytes()).digest()), row)
        if first != row:  # it would pass the gallery's trial for a new picture
            skipped.append(Skipped(found.names[row], f"it is a copy of {found.names[first]}"))
            continue
        poses, _ = find_faces(picture)
        halves = abs(poses[:, 1])
        foremost = poses[FOREGROUND * halves > halves.max(initial=0)]
        if len(foremost) == 1:
            face = _Face(
                row, foremost[0], framing.within(picture, foremost[0]), np.divide(*picture.shape)
            )
            people.setdefault(person, []).append(face)
        else:
            several = f"it shows {len(poses)} faces: crop it to that of {person}"
            skipped.append(
                Skipped(found.names[row], several if len(poses) else "no face was found")
            )
    if len(people) < 2:
        raise InputError(
            f"{where} needs the faces of two people or more, and gave {len(people)}: "
            f"{skipped[-1].name}: {skipped[-1].reason}"
        )
    return people, skipped


def _learn(
    found: Collection,
    people: dict[str, list[_Face]],
    skipped: list[Skipped],
    method: Method,
    components: int | None,
) -> Gallery:
    names, everyone = tuple(people), [face for each in people.values() for face in each]
    usual = framing.usual_place([face.place for face in everyone])
    head = framing.head_within(usual, float(np.median([face.aspect for face in everyone])))
    descriptor = COMPARED[method]
    frame = head if method == "eigenfaces" else framing.FEATURES
    faces = _described(found, list(people.values()), usual, frame, method)
    if not np.ptp(faces.rows[faces.first_rows], axis=0).any():
        raise InputError("the gallery's images are all the same")
    space, kept = learn_space(faces, descriptor, components), faces[faces.kept]
    trial = calibrate(faces, descriptor, components)
    portraits = [framing.portrait(_picture(found, f.row), f.pose) for f, *_ in people.values()]
    return Gallery(
        names,
        trial.threshold,
        trial.recognised,
        tuple(names[k] for k in trial.confused),
        frame,
        usual,
        space,
        space.place(kept.rows).astype(np.float32),
        kept.owners,
        np.array(portraits),
        tuple(skipped),
        found.origin.address,
    )


def _described(
    found: Collection, people: list[list[_Face]], usual: Array, frame: framing.Frame, method: Method
) -> Described:
    """Each face in its likely poses, and copies so that a nudge, blur or mirror means little.

    The copies also stand in for the second photograph that a person may lack. Without the blurred
    one, any blurred face is like a person who was enrolled out of focus. Eigenfaces would spend
    their few components on blur and mirror images, and get neither.
    """
    faces, parts = [(owner, face) for owner, each in enumerate(people) for face in each], []
    nudges = NUDGES if len(faces) <= MOST_NUDGED[method] else NUDGES[:0]
    sides = (1,) if method == "eigenfaces" else (1, -1)
    for number, (owner, face) in enumerate(faces):
        poses = framing.likely_poses(picture := _picture(found, face.row), face.pose, usual, method)
        views = frame.cut(picture, np.concatenate([poses, compose(poses[0], nudges)]))
        if method == "discriminant":
            views = np.concatenate([views, ndimage.gaussian_filter(views[:1], (0, BLUR, BLUR))])
        kept = np.tile(np.arange(len(views)) < len(poses), len(sides))
        rows = DESCRIPTORS[COMPARED[method]](np.concatenate([views[..., ::side] for side in sides]))
        parts.append((rows, np.full(len(rows), number), np.full(len(rows), owner), kept))
    return Described(*map(np.concatenate, zip(*parts, strict=True)))
