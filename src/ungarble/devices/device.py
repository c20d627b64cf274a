"""A device: a transform, with how well it was shown to fit."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ungarble._core import InputError, PathLike, dimensions
from ungarble._display import Displayed
from ungarble.datasets import Output, Skipped, claim
from ungarble.devices.pairs import Pairs
from ungarble.devices.scripts import Example, as_pipeline, script_of
from ungarble.transforms import Pattern, Pipeline, Transform, Turn, save_transform, steps_of
from ungarble.transforms.pipelines import Flip, Overlay, Rotate, Stages
from ungarble.transforms.pipelines.pipeline import told
from ungarble.transforms.resampling import Rotation
from ungarble.transforms.storage import load_with_notes

QUARTER_TURNS = {"turn-left": 90.0, "turn-right": -90.0, "half-turn": 180.0}


@dataclass(frozen=True, eq=False)
class Device(Displayed):
    """A device or pipeline: a transform, with how well it was shown to fit.

    Attributes:
        name: That of its file or subfolder, unless one was given.
        transform: What it does to an image.
        residual_mse: The mean squared error with which it reproduces its pairs, if it has any.
        fits: If not, its transform is only the nearest that was found.
        kernels: The resampling kernels that give identical output, likeliest first.
        left_out: The pairs that the others contradict.
        doubtful: How many entries of a table of places the pairs leave open.
        explained: If it does not fit, the stages that are there all the same.
        obstacle: Why it does not, where more can be said than the residual.
        telling_size: The size of a pair that would settle the rule for sizes.
        failing_size: A size at which the function does otherwise.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> device = fit(images := cifar()[:4], np.rot90(images, axes=(1, 2)))
        >>> device.fits, device.angle, "def pipeline(x):" in device.script
        (True, 90.0, True)
    """

    name: str
    transform: Transform = field(repr=False)
    residual_mse: float | None = None
    fits: bool = True
    kernels: tuple[str, ...] = ()
    rivals: Mapping[str, float] = field(default_factory=dict, repr=False)  # each kernel's residual
    left_out: tuple[str, ...] = ()
    doubtful: int = 0
    explained: tuple[str, ...] = ()
    obstacle: str = ""
    telling_size: tuple[int, int] | None = None
    failing_size: tuple[int, int] | None = None
    example: Example | None = field(default=None, repr=False)
    pairs: Pairs | None = field(default=None, repr=False)  # for a report to draw; not saved

    @property
    def _stages(self) -> Stages:
        return self.transform.stages if isinstance(self.transform, Pipeline) else ()

    @property
    def angle(self) -> float:
        """Degrees anticlockwise."""
        steps = [*steps_of(self.transform), *self._stages]
        quarters = [QUARTER_TURNS.get(step.name, 0.0) for step in steps if isinstance(step, Turn)]
        turns = [step.angle for step in steps if isinstance(step, Rotation | Rotate | Flip)]
        return sum([*quarters, *turns], 0.0)

    @property
    def kernel(self) -> str | None:
        """The library and kernel with which it resamples, such as "pillow-bicubic", if it does."""
        return " or ".join(self.kernels) or None

    @cached_property
    def pattern(self) -> Pattern | None:
        """The fixed pattern that it adds, if it fits, and adds one to images of one size."""
        if not self.fits:
            return None
        if not isinstance(self.transform, Pipeline):
            return next(
                (step for step in steps_of(self.transform) if isinstance(step, Pattern)), None
            )
        for at, stage in enumerate(self._stages):
            if isinstance(stage, Overlay) and not stage.opacity.any():
                given = self.transform.blanks(at)
                return stage.as_pattern(given[0]) if len({x.shape for x in given}) == 1 else None
        return None

    @property
    def pipeline(self) -> Pipeline | None:
        """Its stages, if it fits and does nothing that only a table could say."""
        return as_pipeline(self.transform, self.example) if self.fits else None

    @cached_property
    def script(self) -> str | None:
        """The source of a module whose `pipeline(x)` does the same, without ungarble."""
        return script_of(self.transform, self.example) if self.fits else None

    @property
    def summary(self) -> str:
        """What it does, with any doubts; or why no model fits."""
        if not self.fits:
            error = f"the nearest leaves a mean squared error of {self.residual_mse:.3g}"
            part = f". This much is explained: {'; '.join(self.explained)}" * bool(self.explained)
            return f"no model fits: {self.obstacle or error}{part}"
        return "; ".join([self.transform.describe(), *self.doubts])

    @property
    def doubts(self) -> list[str]:
        """What its pairs leave open."""
        remarks = []
        if self.pattern and (unknown := self.pattern.unknown[self.pattern.zone].sum()):
            remarks.append(f"no pair reveals {unknown} of the pattern's values")
        if self.doubtful:
            remarks.append(f"no pair tells {self.doubtful} of the places apart")
        if self.left_out and self.residual_mse is not None:
            remarks.append(f"it does not hold for {len(self.left_out)} of the pairs")
        if self.failing_size:
            remarks.append(f"the function does otherwise at {dimensions(self.failing_size)}")
        elif self.telling_size:
            size = dimensions(self.telling_size)
            remarks.append(
                f"the rule for other sizes is a guess, which a pair of {size} would test"
            )
        return remarks

    def as_json(self) -> dict[str, Any]:
        """Its entry in what `ungarble device fit --json` prints."""
        names = ("name", "angle", "kernel", "residual_mse", "fits", "summary", "left_out", "script")
        record = {name: getattr(self, name) for name in names}
        record |= {"rivals": dict(self.rivals), "code": self.transform.code(), "pattern": None}
        record["stages"] = (
            [told(s) for s in pipeline.stages]
            if (pipeline := self.pipeline)
            else list(self.explained)
        )
        if pattern := self.pattern:
            values = np.where(pattern.unknown, np.array(None), pattern.offsets.round(3) + 0.0)
            record["pattern"] = (values[..., 0] if values.shape[2] == 1 else values).tolist()
            record["zone"] = [[side.start, side.stop] for side in pattern.zone]
            record["whole_numbers"] = pattern.whole
        return record

    def save(self, path: PathLike) -> None:
        """Write it to an `.npz` file, for `load_device` or `ungarble.apply`."""
        kept = (each.name for each in fields(self) if each.name not in ("transform", "pairs"))
        notes = {name: getattr(self, name) for name in kept}
        save_transform(self.transform, path, **notes)


def load_device(path: PathLike) -> Device:
    """Open a saved device.

    Args:
        path: Its `.npz` file.

    Returns:
        The device. It is named for its file, so that renaming the file renames it.

    Example:
        >>> Device("old", ungarble.transforms.Turn("turn-left")).save("scanner.npz")
        >>> device = load_device("scanner.npz")
        >>> device.name, device.angle
        ('scanner', 90.0)
    """
    transform, notes = load_with_notes(path)
    values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in notes.items()}
    values.update(name=Path(path).stem, transform=transform)
    return Device(**values)


Devices = PathLike | Device | Iterable[Device]
"""Devices, a folder of saved ones, or one such file."""


def load_devices(devices: Devices) -> tuple[list[Device], list[Skipped]]:
    """Those that fit their pairs, and word of the others, which would trace images by a guess."""
    given = _listed(devices)
    if not (fitting := [device for device in given if device.fits]):
        raise InputError(f"{given[0].name} cannot be used: {given[0].summary}")
    unfit = (device.name for device in given if not device.fits)
    return fitting, [Skipped(name, "no model fits this device") for name in unfit]


def _listed(devices: Devices) -> list[Device]:
    if isinstance(devices, Device):
        return [devices]
    if not isinstance(devices, str | os.PathLike):
        if not (listed := list(devices)):
            raise InputError("the list of devices is empty")
        return listed
    path = Path(devices)
    if not (files := sorted(path.glob("[!.]*.npz")) if path.is_dir() else [path]):
        raise InputError(f"there are no devices in {path}")
    return [load_device(file) for file in files]


def claim_folder(out: PathLike, inputs: Iterable[Path], overwrite: bool) -> Output:
    """A folder for `save_all`, which may replace one that holds nothing but devices."""

    def devices_in(folder: Path) -> list[str]:
        names = []
        for file in folder.glob("*.npz"):
            with suppress(InputError):
                load_device(file)
                names.append(file.name)
        return names

    return claim(out, inputs, overwrite=overwrite, folder=devices_in)


def save_all(devices: Iterable[Device], output: Output) -> None:
    with output.staged() as folder:
        folder.mkdir()
        for device in devices:
            if Path(device.name).name != device.name:
                raise InputError(f"{device.name!r} cannot be the name of a file")
            device.save(folder / f"{device.name}.npz")
