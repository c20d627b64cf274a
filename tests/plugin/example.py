"""Another package, with one fault and one container. Its entry points are in the folder beside."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted
from ungarble.transforms import Transform


@dataclass(frozen=True)
class Backwards(Transform):
    kind: ClassVar[str] = "backwards"
    run: int

    def apply(self, images):
        columns = np.arange(images.shape[2])
        order = columns ^ (self.run - 1) * (columns // self.run % 2)
        return images[:, :, np.where(order < len(order), order, columns)]

    undo = apply

    def describe(self):
        return f"every other run of {self.run} columns is backwards"

    def code(self):
        return None

    @property
    def bits(self):
        return 8.0


class BackwardRuns(Fault):
    name = "backwards"

    def propose(self, suspects):
        return [Hypothesis(Backwards(run)) for run in (4, 8, 16)]

    def plant(self, images, rng):
        return Planted.by(Backwards(int(rng.choice([4, 8, 16]))), images)


FAULT = BackwardRuns()


class HexLines:
    """A file on each line: its name, a space, and its bytes in hexadecimal."""

    others = ()

    def __init__(self, path):
        lines = [line.split() for line in path.read_text().splitlines()]
        self.names, self._files = [n for n, _ in lines], [bytes.fromhex(d) for _, d in lines]
        self.sizes = list(map(len, self._files))

    def load(self, position):
        return self._files[position]

    def write(self, target, contents):
        rows = zip(self.names, self._files, contents, strict=True)
        target.write_text("".join(f"{name} {(new or old).hex()}\n" for name, old, new in rows))


def open_hex(file, hints):
    return HexLines(file.path)
