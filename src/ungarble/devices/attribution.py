"""`attribute`: which device made each image, if any of them did."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ungarble._core import Array, InputError, Progress, dimensions, silent
from ungarble._display import Displayed
from ungarble.datasets import Images, Skipped
from ungarble.datasets.collections import open_plain
from ungarble.devices.cameras import camera_scores
from ungarble.devices.device import Device, Devices, load_devices
from ungarble.devices.fingerprints import output_shape, pattern_scores
from ungarble.transforms import Pattern, Pipeline, Sensitivity, Transform
from ungarble.transforms.pipelines import Arrange, Overlay

FALSE_ALARM = 1e-3


@dataclass(frozen=True)
class Trace:
    """The device that made one image.

    Attributes:
        name: Of the image.
        device: Its name, or None if no device's score passes the threshold.
        scores: For each device. An image from elsewhere scores s with a chance of at most exp(-s).

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> from ungarble.transforms import Pattern
        >>> offsets = np.random.default_rng(0).integers(-20, 21, (32, 32, 3))
        >>> key = Device("A", Pattern(offsets, unknown=np.zeros(offsets.shape, bool)))
        >>> (trace,) = attribute(cifar()[:1], key).images
        >>> trace.device, list(trace.scores)
        (None, ['A'])
    """

    name: str
    device: str | None
    scores: Mapping[str, float]


@dataclass(frozen=True)
class Attribution(Displayed):
    """The devices that made some images.

    Attributes:
        images: A `Trace` for each.
        threshold: The score above which a device is named.
        false_alarm: The chance that an image from elsewhere is given to any of the devices.
        skipped: The images and devices that could not be used.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> from ungarble.transforms import Pattern
        >>> offsets = np.random.default_rng(0).integers(-20, 21, (32, 32, 3))
        >>> key = Device("A", Pattern(offsets, unknown=np.zeros(offsets.shape, bool)))
        >>> round(attribute(cifar()[:1], key, false_alarm=0.01).threshold, 1)
        4.6
    """

    images: tuple[Trace, ...]
    threshold: float
    false_alarm: float
    skipped: tuple[Skipped, ...]

    def as_json(self) -> dict[str, Any]:
        """What `ungarble device attribute --json` prints."""
        lists = {key: [vars(each) for each in getattr(self, key)] for key in ("images", "skipped")}
        return vars(self) | lists


def attribute(
    images: Images,
    devices: Devices,
    *,
    false_alarm: float = FALSE_ALARM,
    progress: Progress = silent,
) -> Attribution:
    """Trace images to devices by their fingerprints: fixed patterns, or sensor noise.

    Args:
        images: A path, an array, or a sequence of images, of the size that the devices give.
        devices: Devices, a folder of saved ones, or one such file.
        false_alarm: The chance of naming a device for an image from elsewhere.
        progress: Called with a step's name, the units done and the units in all.

    Returns:
        For each image, its device or None, and the scores.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> from ungarble.transforms import Pattern
        >>> offsets = np.random.default_rng(0).integers(-20, 21, (32, 32, 3))
        >>> key = Device("A", Pattern(offsets, unknown=np.zeros(offsets.shape, bool)))
        >>> images = [key.transform.apply(cifar()[:1])[0], cifar()[1]]
        >>> [trace.device for trace in attribute(images, key).images]
        ['A', None]
    """
    source, (known, unfit) = open_plain(images), load_devices(devices)
    limit = threshold(known, false_alarm)
    traces, skipped, misfits = {}, list(source.others), []
    for chunk in source.chunks:
        progress("Attributing", chunk.start, len(source.names))
        for item in source.read(chunk):
            if isinstance(item, Skipped):
                skipped.append(item)
                continue
            finite = [np.isfinite(image).all() for image in item.images]
            names = [source.names[index] for index in item.indices]
            table = scores(known, np.nan_to_num(item.images))
            for index, name, row, sound in zip(item.indices, names, table, finite, strict=True):
                if not sound:
                    skipped.append(Skipped(name, "it holds NaN or infinite values"))
                elif np.isinf(row).all():
                    misfits.append(Skipped(name, wrong_size(known, item.images.shape[1:])))
                else:
                    best = known[row.argmax()].name if row.max() > limit else None
                    fitting = zip(known, row.round(3).tolist(), strict=True)
                    traces[index] = Trace(
                        name, best, {d.name: s for d, s in fitting if s > -np.inf}
                    )
    if not traces:
        first = (misfits or skipped[::-1])[0]
        raise InputError(f"{first.name}: {first.reason}")
    ordered = tuple(traces[index] for index in sorted(traces))
    return Attribution(ordered, limit, false_alarm, (*unfit, *skipped, *misfits))


def threshold(devices: Sequence[Device], false_alarm: float) -> float:
    if not 0 < false_alarm < 1:
        raise InputError(f"the false-alarm rate must lie between 0 and 1, not {false_alarm}")
    if not any(map(marked_shape, devices)):
        raise InputError("none of the devices leaves a fingerprint: they have no fixed pattern")
    return math.log(len(devices) / false_alarm)


def marked_shape(device: Device) -> tuple[int, ...] | None:
    """The shape of the images in which a device's fingerprint can be looked for."""
    if isinstance(device.transform, Sensitivity):
        return device.transform.gains.shape
    marking = _marking(device)
    return output_shape(*marking) if marking else None


def _marking(device: Device) -> tuple[Transform, Pattern] | None:
    """The steps that hold a device's pattern, and that. A pipeline must change nothing after it."""
    if (pattern := device.pattern) is None:
        return None
    if not isinstance(device.transform, Pipeline):
        return device.transform, pattern
    last = [stage for stage in device.transform.stages if not isinstance(stage, Arrange)][-1]
    return (pattern, pattern) if isinstance(last, Overlay) else None


def wrong_size(devices: Sequence[Device], shape: tuple[int, ...]) -> str:
    sizes = sorted({dimensions(each) for each in map(marked_shape, devices) if each})
    return f"it is {dimensions(shape)}, and the fingerprints are {' or '.join(sizes)}"


def scores(devices: Sequence[Device], images: Array) -> Array:
    """(images, devices); minus infinity where a device leaves no fingerprint of this size."""
    table = np.full((len(images), len(devices)), -np.inf)
    sensors = {}
    for column, device in enumerate(devices):
        shape = marked_shape(device)
        if isinstance(device.transform, Sensitivity) and shape == images.shape[1:3]:
            sensors[column] = device.transform
        elif (marking := _marking(device)) and shape and shape[:2] == images.shape[1:3]:
            # A grey picture is often saved in colour.
            seen = images[..., :1] if shape[2] == 1 else images[..., : shape[2]]
            if seen.shape[1:] == shape:
                table[:, column] = pattern_scores(*marking, seen)
    if sensors:
        table[:, list(sensors)] = [camera_scores(list(sensors.values()), image) for image in images]
    return table
