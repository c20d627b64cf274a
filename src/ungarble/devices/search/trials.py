"""Scoring chains of stages on a few pairs, and doing no work twice."""

from collections import OrderedDict
from collections.abc import Callable, Sequence

import numpy as np

from ungarble._core import Array
from ungarble.devices.search.endings import Ending
from ungarble.transforms import Mismatch
from ungarble.transforms.pipelines import Placing, Stages
from ungarble.transforms.pipelines.pipeline import through

PIXELS = 9000  # on which a chain is scored
KEPT_BYTES = 300_000_000
CALL = 20_000  # the work of a call itself, in samples
FINE = 0.1  # levels: about the error below which a sample counts as right


def loss(errors: Array) -> float:
    """About the length of a code for errors, in nats for each.

    It rewards a sample for being exactly right, and a watermark cannot drown the rest.
    """
    return float(np.log1p(np.abs(errors) * np.float32(1 / FINE)).mean())


class Trial:
    """Pairs to score on. `allowed` says whether some moves suit the other pairs too."""

    def __init__(
        self,
        befores: Sequence[Array],
        afters: Sequence[Array],
        ending: Ending,
        allowed: Callable[[tuple[Placing, ...]], bool],
    ) -> None:
        self.ending, self.work = ending, 0  # samples that have gone into stages and come out
        self._befores, self._afters, self._allowed = befores, afters, allowed
        rng, share = np.random.default_rng(0), PIXELS // len(afters)
        self._pixels = [
            np.unravel_index(np.sort(rng.permutation(x[..., 0].size)[:share]), x.shape[:2])
            for x in afters
        ]
        wanted = [x[at].ravel() for x, at in zip(afters, self._pixels, strict=True)]
        self.wanted = np.concatenate(wanted).astype(np.float32) / np.float32(ending.unit)
        self._kept: OrderedDict[tuple[int, Stages], Array] = OrderedDict()
        self._bytes = 0

    def image(self, stages: Stages, pair: int = 0) -> Array:
        """What some stages make of a before image."""
        if not stages:
            return self._befores[pair]
        if (key := (pair, stages)) not in self._kept:
            x = self.image(stages[:-1], pair)
            self._kept[key] = y = stages[-1].run(x)
            self.work += (x.size + y.size) * stages[-1].effort + CALL
            self._bytes += y.nbytes
            while self._bytes > KEPT_BYTES and len(self._kept) > 16:
                self._bytes -= self._kept.popitem(last=False)[1].nbytes
        self._kept.move_to_end(key)
        return self._kept[key]

    def given(self, stages: Stages, at: int) -> Array:
        """An image like those that one stage is given: if it is pointwise, maybe just a pixel."""
        start = _pointwise_from(stages)
        return (
            self.image(stages[:at])
            if at < start
            else through(stages[start:at], self.image(stages[:start])[:1, :1])
        )

    def errors(self, stages: Stages, anywhere: bool = False) -> Array | None:
        """In levels, at the chosen pixels. None if the chain cannot give images like those after.

        Unless `anywhere` is set, it must give the other pairs their sizes too.
        """
        if not (anywhere or self._allowed(tuple(s for s in stages if isinstance(s, Placing)))):
            return None
        start, parts = _pointwise_from(stages), []
        try:
            for pair, (after, pixels) in enumerate(zip(self._afters, self._pixels, strict=True)):
                if (x := self.image(stages[:start], pair)).shape[:2] != after.shape[:2]:
                    return None
                with np.errstate(all="ignore"):
                    parts.append(through(stages[start:], x[pixels][None]))
                if parts[-1].shape[2] != after.shape[2]:
                    return None
        except (Mismatch, np.linalg.LinAlgError):
            return None
        self.work += 10 * len(self.wanted) + CALL * len(self._afters)
        made = np.concatenate([part.ravel() for part in parts]).astype(np.float32)
        errors = self.wanted - made / np.float32(self.ending.unit)
        return errors if np.isfinite(errors).all() else None


def _pointwise_from(stages: Stages) -> int:
    return max((at + 1 for at, stage in enumerate(stages) if not stage.pointwise), default=0)
