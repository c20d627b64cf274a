"""The broken keyboard, a task that uses every device tool: make one, play it, and score the play.

Each key adds its own pattern to the middle of a glyph, pads the glyph, and rotates it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ungarble._core import Array, InputError, Progress, silent
from ungarble.devices.attribution import Attribution, attribute
from ungarble.devices.device import Device
from ungarble.devices.fitting import fit
from ungarble.devices.reading import Reading, Readings, read
from ungarble.recognition.glyphs import Classifier

Rotate = Callable[[Array, float], Array]
AMPLITUDE, STEEPEST = 25, 30


def pillow_bicubic(image: Array, angle: float) -> Array:
    return np.asarray(Image.fromarray(image).rotate(angle, Image.Resampling.BICUBIC))


def padded(glyphs: Array) -> Array:
    """With a quarter of each side added all round."""
    return np.pad(glyphs, [(0, 0), *((side // 4,) * 2 for side in glyphs.shape[1:])])


@dataclass(frozen=True)
class Key:
    angle: float
    pattern: Array
    rotate: Rotate

    @classmethod
    def random(
        cls, size: Sequence[int], angle: float, rotate: Rotate, rng: np.random.Generator
    ) -> "Key":
        zone = tuple(slice(side // 4, side - side // 4) for side in size)
        pattern = np.zeros(size, int)
        pattern[zone] = rng.integers(-AMPLITUDE, AMPLITUDE + 1, pattern[zone].shape)
        return cls(angle, pattern, rotate)

    def type(self, glyphs: Array) -> Array:
        marked = padded((glyphs + self.pattern).clip(0, 255).astype(np.uint8))
        return np.stack([self.rotate(glyph, self.angle) for glyph in marked])


@dataclass(frozen=True)
class Task:
    keys: Mapping[str, Key]
    pairs: Mapping[str, tuple[Array, Array]]  # the before images are padded already
    suspects: Array
    genuine: Array
    passwords: Sequence[Array]
    texts: Sequence[tuple[str, ...]]
    spare: Mapping[str, Array]  # clean glyphs that nothing else uses, to train on


def make_task(
    glyphs: Mapping[str, Array],
    others: Array,
    *,
    pairs: int = 50,
    suspects: int = 200,
    passwords: int = 300,
    whole_angles: bool = True,
    rotate: Rotate = pillow_bicubic,
    rng: np.random.Generator | int | None = None,
) -> Task:
    """`glyphs` has (n, height, width) uint8 images for each key, and `others` for no key.

    Half of the suspects are genuine. The rest come from foreign keys, half of which type a known
    character at that character's own angle.
    """
    rng, names = np.random.default_rng(rng), list(glyphs)
    if min(map(len, glyphs.values())) < pairs + 2:
        raise InputError(f"each key needs more than {pairs + 1} glyphs")

    def new_key(angle: float | None = None) -> Key:
        drawn = round(rng.uniform(-STEEPEST, STEEPEST), 0 if whole_angles else 3) + 0.0
        return Key.random(others.shape[1:], drawn if angle is None else angle, rotate, rng)

    keys = {name: new_key() for name in names}
    shuffled = {name: rng.permutation(glyphs[name]) for name in names}
    unseen = {name: np.array_split(shuffled[name][pairs:], 2) for name in names}

    def press(name: str, key: Key | None = None) -> Array:
        return (key or keys[name]).type(rng.choice(unseen[name][0], 1))[0]

    def suspect(number: int) -> Array:
        name = names[rng.integers(len(names))]
        if number % 4 == 1:
            return press(name, new_key(keys[name].angle))
        return new_key().type(rng.choice(others, 1))[0] if number % 2 else press(name)

    order = rng.permutation(suspects)
    texts = [tuple(rng.choice(names, rng.choice([3, 5, 7])).tolist()) for _ in range(passwords)]
    return Task(
        keys,
        {n: (padded(shuffled[n][:pairs]), keys[n].type(shuffled[n][:pairs])) for n in names},
        np.stack([suspect(number) for number in order]),
        order % 2 == 0,
        [np.hstack([press(name) for name in text]) for text in texts],
        texts,
        {name: unseen[name][1] for name in names},
    )


@dataclass(frozen=True)
class Play:
    devices: Sequence[Device]
    suspects: Attribution
    passwords: Readings


def play(task: Task, classifier: Classifier | None = None, progress: Progress = silent) -> Play:
    devices: list[Device] = []
    for name, (before, after) in task.pairs.items():
        progress("Fitting keys", len(devices), len(task.pairs))
        devices.append(fit(before, after, name=name))
    progress("Reading", 0, 1)
    return Play(
        devices,
        attribute(task.suspects, devices),
        read(task.passwords, devices, classifier=classifier),
    )


def measures(task: Task, result: Play) -> dict[str, float]:
    """How close a play came. An offset that no pair revealed counts as zero."""
    angles, patterns = [], []
    for device in result.devices:
        key, pattern = task.keys[device.name], device.pattern
        truth = padded(key.pattern[None])[0]
        found = np.where(pattern.unknown, 0, pattern.offsets)[..., 0] if pattern else truth * 0
        angles.append(abs(device.angle - key.angle))
        patterns.append(np.abs(found - truth).sum() / key.pattern.size)
    traced = [trace.device is not None for trace in result.suspects.images]
    pairs = list(zip(result.passwords.images, task.texts, strict=True))
    return {
        "angle_error": float(np.mean(angles)),
        "pattern_error": float(np.mean(patterns)),
        "suspects": float(np.mean(traced == task.genuine)),
        "majorities": float(np.mean([r.majority == Reading("", t, ()).majority for r, t in pairs])),
        "characters": float(
            np.mean([a == b for r, t in pairs for a, b in zip(r.keys, t, strict=True)])
        ),
        "texts": float(np.mean([reading.keys == text for reading, text in pairs])),
    }


# For each mission: its points, and the measures that earn none and all of them.
MISSIONS = {
    "angle_error": (10, 1, 0),
    "pattern_error": (10, 10, 2.5),
    "suspects": (30, 0.5, 0.8),
    "majorities": (50, 0.5, 0.93),
}


def points(measured: Mapping[str, float]) -> dict[str, float]:
    """Out of 100 in all, and linear between each mission's bounds."""
    return {
        mission: most * float(np.clip((measured[mission] - none) / (full - none), 0, 1))
        for mission, (most, none, full) in MISSIONS.items()
    }
