"""The people that were enrolled, and their file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ungarble._core import Array, PathLike
from ungarble._display import Displayed
from ungarble._saved import Format
from ungarble.datasets import Skipped
from ungarble.recognition.calibration import BEYOND_DOUBT, WEAK
from ungarble.recognition.face_spaces import FaceSpace
from ungarble.recognition.finding import find_faces
from ungarble.recognition.framing import FILLING, Frame, usual_place, within
from ungarble.recognition.poses import Pyramid, grey, inverse

FORMAT = Format("face gallery", 2)


@dataclass(frozen=True, eq=False)
class Gallery(Displayed):
    """The people that were enrolled.

    Attributes:
        people: Their names.
        threshold: A face that is farther than this from everyone is a stranger's.
        recognised: The share of its pictures that it names rightly when they are new, or None if
            most people have only one.
        confused: The people whom it cannot tell from others.
        skipped: The pictures that were not enrolled.
        source: The path of its pictures, or of the file that it was loaded from.

    Example:
        >>> from ungarble.demo.examples import portraits
        >>> faces = portraits([0, 1], 2, np.random.default_rng(0))
        >>> gallery = enroll(faces, labels=["Ann", "Ann", "Bo", "Bo"])
        >>> gallery.confused, gallery.warning
        ((), None)
    """

    people: tuple[str, ...]
    threshold: float
    recognised: float | None
    confused: tuple[str, ...]
    frame: Frame = field(repr=False)
    usual: Array = field(repr=False)  # where a face lies within the gallery's pictures
    space: FaceSpace = field(repr=False)
    points: Array = field(repr=False)
    owners: Array = field(repr=False)  # each point's place in `people`
    portraits: Array = field(repr=False)  # one face of each person
    skipped: tuple[Skipped, ...] = ()
    source: str = ""

    @property
    def weak(self) -> bool:
        return self.recognised is not None and self.recognised < WEAK

    @property
    def validated(self) -> bool:
        """Tell whether a trial has shown that a face beyond the threshold is likely a stranger."""
        return self.recognised is not None and not self.weak

    @property
    def naming_distance(self) -> float:
        """Return the largest distance at which a face is named. An untried gallery allows less."""
        share = BEYOND_DOUBT[self.space.descriptor] if self.recognised is None else 1
        return share * self.threshold

    @property
    def trial(self) -> str:
        """How the gallery did on its own pictures."""
        if self.recognised is None:
            return "The gallery was not tried on its own pictures: that takes two of each person."
        return f"Left out in turn, {self.recognised:.0%} of the gallery's pictures are recognised."

    @property
    def warning(self) -> str | None:
        """What is wrong with the gallery, if anything."""
        if self.weak:
            return (
                "This gallery cannot tell its own people apart well enough, so it names only "
                "faces that are very like an enrolled picture. Add more pictures of each person, "
                "from the front and in even light."
            )
        if self.confused:
            return (
                f"This gallery cannot tell these people from others: {', '.join(self.confused)}. "
                "Look for misfiled pictures, and for one person under two names."
            )
        if self.recognised is None:
            return (
                "This gallery is untried, so it names only faces that are very like an enrolled "
                "picture. Enroll two or more pictures of each person."
            )
        return None

    def as_json(self) -> dict[str, Any]:
        """What `ungarble faces enroll --json` prints."""
        keys = ("people", "threshold", "recognised", "confused", "warning")
        return {key: getattr(self, key) for key in keys} | {
            "size": self.frame.size,
            "method": self.space.method,
            "skipped": [vars(each) for each in self.skipped],
        }

    def save(self, path: PathLike) -> None:
        """Write it to an `.npz` file, for `load_gallery` or `identify`."""
        arrays = {key: getattr(self, key) for key in ("usual", "points", "owners", "portraits")}
        FORMAT.save(
            path,
            self.as_json() | {"descriptor": self.space.descriptor},
            arrays | {"frame": self.frame.move, "mean": self.space.mean, "axes": self.space.axes},
        )


def load_gallery(path: PathLike) -> Gallery:
    """Open a saved gallery.

    Args:
        path: Its `.npz` file.

    Returns:
        The gallery, which `identify` takes.

    Example:
        >>> from ungarble.demo.examples import portraits
        >>> faces = portraits([0, 1], 2, np.random.default_rng(0))
        >>> enroll(faces, labels=["Ann", "Ann", "Bo", "Bo"]).save("people.npz")
        >>> load_gallery("people.npz").people
        ('Ann', 'Bo')
    """
    with FORMAT.opened(path) as (notes, arrays):
        if notes["version"] == 1:
            notes, arrays = _from_version_1(notes, arrays)
        return Gallery(
            tuple(notes["people"]),
            notes["threshold"],
            notes["recognised"],
            tuple(notes["confused"]),
            Frame(tuple(notes["size"]), arrays["frame"]),
            arrays["usual"],
            FaceSpace(notes["descriptor"], arrays["mean"], arrays["axes"]),
            arrays["points"],
            arrays["owners"],
            arrays["portraits"],
            tuple(Skipped(**each) for each in notes["skipped"]),
            str(path),
        )


def _from_version_1(
    notes: dict[str, Any], arrays: Mapping[str, Array]
) -> tuple[dict[str, Any], Mapping[str, Array]]:
    """Version 1 compared whole crops. Its portraits show where in them the faces lie."""
    portraits = [Pyramid(grey(each)) for each in arrays["portraits"]]
    places = [within(each, pose) for each in portraits for pose in find_faces(each)[0][:1]]
    usual = usual_place(places or [FILLING])
    descriptor = {"eigenfaces": "pixels", "discriminant": "logs"}[notes["method"]]
    return (
        notes | {"descriptor": descriptor, "recognised": None, "confused": []},
        {**arrays, "usual": usual, "frame": inverse(usual)},
    )
