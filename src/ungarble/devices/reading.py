"""`read`: cut strips into tiles and name the device, or key, that made each. `train` helps it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ungarble._core import Array, InputError, PathLike, Progress, silent
from ungarble._display import Displayed
from ungarble.datasets import Images, Skipped, claim, local_paths
from ungarble.datasets.collections import collect
from ungarble.devices.attribution import FALSE_ALARM, marked_shape, scores, threshold
from ungarble.devices.device import Device, Devices, load_devices
from ungarble.recognition.glyphs import Classifier, load_classifier, train_classifier
from ungarble.transforms import Pattern, steps_of
from ungarble.transforms.resampling import Linear

UNREAD = "?"


@dataclass(frozen=True)
class Reading:
    """The keys that typed one strip.

    Attributes:
        name: Of the strip.
        keys: The device that made each tile, or None if none did.
        scores: Of each tile's fingerprint.

    Example:
        >>> reading = Reading("note.png", keys=("A", None, "B", "7"), scores=(40, 0, 35, 52))
        >>> reading.text, reading.majority
        ('A?B7', 'letters')
    """

    name: str
    keys: tuple[str | None, ...]
    scores: tuple[float, ...]

    @property
    def text(self) -> str:
        """The keys in a row, with "?" for a tile that no device made."""
        return "".join(key or UNREAD for key in self.keys)

    @property
    def majority(self) -> Literal["letters", "digits"] | None:
        """Whether it has more letters or more digits; None for a tie."""
        lead = sum(key.isalpha() - key.isdigit() for key in self.keys if key)
        return "letters" if lead > 0 else "digits" if lead < 0 else None


@dataclass(frozen=True)
class Readings(Displayed):
    """The keys that typed some strips.

    Attributes:
        images: A `Reading` for each.
        skipped: The strips and devices that could not be used.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> from ungarble.transforms import Pattern
        >>> offsets = np.random.default_rng(0).integers(-20, 21, (32, 32, 3))
        >>> key = Device("A", Pattern(offsets, unknown=np.zeros(offsets.shape, bool)))
        >>> readings = read([cifar()[0], cifar()[1, :, :20]], key)
        >>> len(readings.images), readings.skipped[0].reason
        (1, '32x20 is no whole number of 32x32 tiles')
    """

    images: tuple[Reading, ...]
    skipped: tuple[Skipped, ...]
    strips: Sequence[Array] = field(repr=False)

    def as_json(self) -> dict[str, Any]:
        """What `ungarble device read --json` prints."""
        images = [
            vars(each) | {"text": each.text, "majority": each.majority} for each in self.images
        ]
        return {"images": images, "skipped": [vars(each) for each in self.skipped]}


def read(
    strips: Images, devices: Devices, *, classifier: Classifier | PathLike | None = None
) -> Readings:
    """Cut strips into tiles, and name the device, or key, that made each.

    Args:
        strips: Images of characters that stand side by side.
        devices: Devices, or a folder of saved ones. Each is named for the character that it types.
        classifier: What `train` gave or saved. It names a tile by its shape where no fingerprint
            does.

    Returns:
        The text of each strip.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> from ungarble.transforms import Pattern
        >>> offsets = np.random.default_rng(0).integers(-20, 21, (32, 32, 3))
        >>> key = Device("A", Pattern(offsets, unknown=np.zeros(offsets.shape, bool)))
        >>> strip = np.hstack([*key.transform.apply(cifar()[:2]), cifar()[2]])
        >>> read([strip], key).images[0].text
        'AA?'
    """
    (known, unfit), images = load_devices(devices), collect(strips)
    if classifier is not None and not isinstance(classifier, Classifier):
        classifier = load_classifier(classifier)
    marked = any(map(marked_shape, known))
    limit = threshold(known, FALSE_ALARM) if marked or not classifier else np.inf
    height, width = (
        classifier.shape[:2] if classifier else next(filter(None, map(marked_shape, known)))[:2]
    )
    rows, skipped = [], [*unfit, *images.skipped]
    for row, (name, image) in enumerate(zip(images.names, images.images, strict=True)):
        if image.shape[0] == height and image.shape[1] % width == 0:
            rows.append(row)
        else:
            size = f"{image.shape[0]}x{image.shape[1]}"
            skipped.append(Skipped(name, f"{size} is no whole number of {height}x{width} tiles"))
    if not rows:
        raise InputError(f"{skipped[-1].name}: {skipped[-1].reason}")
    readings = []
    for kind in dict.fromkeys((images.images[r].dtype, images.images[r].shape[2]) for r in rows):
        alike = [r for r in rows if (images.images[r].dtype, images.images[r].shape[2]) == kind]
        cut = [
            np.split(images.images[r], images.images[r].shape[1] // width, axis=1) for r in alike
        ]
        named = iter(_name_tiles(np.concatenate(cut), known, classifier, limit))
        for row, tiles in zip(alike, cut, strict=True):
            keys, evidence = zip(*(next(named) for _ in tiles), strict=True)
            readings.append((row, Reading(images.names[row], keys, evidence)))
    return Readings(
        tuple(reading for _, reading in sorted(readings)),
        tuple(skipped),
        [images.images[row] for row in rows],
    )


def _name_tiles(
    tiles: Array, devices: Sequence[Device], classifier: Classifier | None, limit: float
) -> list[tuple[str | None, float]]:
    """A fingerprint that passes the threshold decides. Where none does, the shape may."""
    evidence = np.concatenate(
        [scores(devices, part) for part in np.split(tiles, range(256, len(tiles), 256))]
    )
    evidence = np.where(np.isinf(evidence), 0, evidence)
    belief, names = evidence.clip(0), [device.name for device in devices]
    if classifier:
        if missing := set(names) - set(classifier.classes):
            raise InputError(f"the classifier was not trained for the device {min(missing)}")
        belief = belief + classifier.log_chances(tiles)[:, [*map(classifier.classes.index, names)]]
    chosen = belief.argmax(axis=1)
    return [
        (names[key] if classifier or score > limit else None, round(float(score), 3))
        for key, score in zip(chosen, evidence[np.arange(len(tiles)), chosen], strict=True)
    ]


def train(
    glyphs: Images,
    devices: Devices,
    *,
    labels: Sequence[object] | Array | None = None,
    epochs: int = 8,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Classifier:
    """Train a network on clean glyphs, each put through the device that bears its label.

    It needs the `cnn` extra.

    Args:
        glyphs: Images of one size.
        devices: Devices, or a folder of saved ones.
        labels: One for each glyph. By default the subfolders of `glyphs`, or the `labels` and
            `classes` of an `.npz`.
        epochs: Passes over the glyphs. A small set gets more.
        out: An `.npz` file to save the classifier in.
        overwrite: Replace `out` if it is a file, or an earlier output.
        progress: Called with a step's name, the units done and the units in all.

    Returns:
        The classifier, which `read` takes.

    Example:
        >>> glyphs = np.stack([np.eye(8), np.tri(8)] * 10)[..., None]
        >>> keys = [Device(name, ungarble.transforms.Turn("flip")) for name in "IA"]
        >>> train(glyphs, keys, labels=["I", "A"] * 10).accuracy
        1.0
    """
    (known, unfit), clean = load_devices(devices), collect(glyphs)
    if unfit:
        raise InputError(f"{unfit[0].name} cannot be trained for: {unfit[0].reason}")
    saved = local_paths(devices) if isinstance(devices, str | Path) else []
    output = None if out is None else claim(out, [*clean.origin.paths, *saved], overwrite=overwrite)
    rows, typed = clean.by_label(labels), {}
    for device in known:
        if device.name not in rows:
            raise InputError(
                f"no glyph is labelled {device.name!r}; the labels are {', '.join(rows)}"
            )
        typed[device.name] = device.transform.apply(
            _framed(clean.stacked(rows[device.name]), device)
        )
    classifier = train_classifier(typed, epochs, progress)
    if output:
        with output.staged() as file:
            classifier.save(file)
    return classifier


def _framed(glyphs: Array, device: Device) -> Array:
    """Pairs may have shown the device glyphs that were padded already."""
    first = steps_of(device.transform)[0]
    size = (
        first.offsets.shape[:2]
        if isinstance(first, Pattern)
        else first.source
        if isinstance(first, Linear)
        else glyphs.shape[1:3]
    )
    spare = np.maximum(np.subtract(size, glyphs.shape[1:3]), 0)
    return np.pad(glyphs, [(0, 0), *((side // 2, side - side // 2) for side in spare), (0, 0)])
