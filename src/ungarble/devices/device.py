"""A device: a transform, with how well it was shown to fit."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ungarble._core import InputError, PathLike
from ungarble._display import Displayed
from ungarble.datasets import Output, claim
from ungarble.devices.pairs import Pairs
from ungarble.transforms import Pattern, Transform, Turn, save_transform, steps_of
from ungarble.transforms.resampling import Rotation
from ungarble.transforms.storage import load_with_notes

QUARTER_TURNS = {"turn-left": 90.0, "turn-right": -90.0, "half-turn": 180.0}


@dataclass(frozen=True, eq=False)
class Device(Displayed):
    name: str
    transform: Transform = field(repr=False)
    residual_mse: float | None = None  # with which it reproduces its pairs
    fits: bool = True
    kernels: tuple[str, ...] = ()  # those that give identical output, likeliest first
    rivals: Mapping[str, float] = field(default_factory=dict, repr=False)  # each kernel's residual
    left_out: tuple[str, ...] = ()  # pairs that the others contradict
    doubtful: int = 0  # entries of a table of places that the pairs leave open
    pairs: Pairs | None = field(default=None, repr=False)  # for a report to draw; not saved

    @property
    def angle(self) -> float:
        """Degrees anticlockwise."""
        steps = steps_of(self.transform)
        quarters = [QUARTER_TURNS.get(step.name, 0.0) for step in steps if isinstance(step, Turn)]
        return sum([*quarters, *(step.angle for step in steps if isinstance(step, Rotation))], 0.0)

    @property
    def kernel(self) -> str | None:
        return " or ".join(self.kernels) or None

    @property
    def pattern(self) -> Pattern | None:
        return next((step for step in steps_of(self.transform) if isinstance(step, Pattern)), None)

    @property
    def summary(self) -> str:
        story = self.transform.describe()
        if not self.fits:
            return f"no model fits: the best leaves a mean squared error of {self.residual_mse:.3g}"
        if self.pattern and (unknown := self.pattern.unknown[self.pattern.zone].sum()):
            return f"{story}; no pair reveals {unknown} of the pattern's values"
        return story + f"; no pair tells {self.doubtful} of the places apart" * bool(self.doubtful)

    def as_json(self) -> dict[str, Any]:
        names = ("name", "angle", "kernel", "residual_mse", "fits", "summary", "left_out")
        record = {name: getattr(self, name) for name in names}
        record |= {"rivals": dict(self.rivals), "code": self.transform.code(), "pattern": None}
        if pattern := self.pattern:
            values = np.where(pattern.unknown, np.array(None), pattern.offsets.round(3) + 0.0)
            record["pattern"] = (values[..., 0] if values.shape[2] == 1 else values).tolist()
            record["zone"] = [[side.start, side.stop] for side in pattern.zone]
            record["whole_numbers"] = pattern.whole
        return record

    def save(self, path: PathLike) -> None:
        notes = {
            name: value for name, value in vars(self).items() if name not in ("transform", "pairs")
        }
        save_transform(self.transform, path, **notes)


def load_device(path: PathLike) -> Device:
    """A device is named for its file, so that renaming the file renames it."""
    transform, notes = load_with_notes(path)
    fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in notes.items()}
    fields.update(name=Path(path).stem, transform=transform)
    return Device(**fields)


Devices = PathLike | Device | Iterable[Device]
"""Devices, a folder of saved ones, or one such file."""


def load_devices(devices: Devices) -> list[Device]:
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
