"""The last stages, which the after images show by themselves: scale, type and axes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble.transforms.pipelines import Arrange, Cast, Normalise, Stages

FEWEST_LEVELS = 24  # that show values to be evenly spaced


@dataclass(frozen=True)
class Ending:
    stages: Stages
    unit: float  # one 8-bit level, in the after images' values
    settled: frozenset[str] = frozenset()  # the fields of the normalisation that need no tuning

    @property
    def takes_floats(self) -> bool:
        """Whether the values were not rounded to levels just before it."""
        return isinstance(self.stages[0], Normalise)


def white_of(images: Sequence[Array]) -> float:
    """The value of white in some images."""
    if images[0].dtype.kind != "f":
        return float(np.iinfo(images[0].dtype).max)
    top = max(float(image.max()) for image in images)
    return next((white for white in (1.0, 255.0) if top <= 1.2 * white), top)


def ending(afters: Sequence[Array], axes: str, made: Array, wanted: Array, white: float) -> Ending:
    """`made` are (n, channels) colours that the stages so far give, and `wanted` the true ones."""
    dtype = afters[0].dtype
    last = (Cast(dtype.name), *[Arrange(axes)] * (axes not in ("hw", "hwc", "")))
    if dtype == made.dtype and dtype.kind != "f":
        return Ending(last, white / 255 if white < 256 else max(wanted.max() / 255, 1))
    spreads = made.std(axis=0) + 1e-9 * white
    slopes = (wanted.std(axis=0) + 1e-12) / spreads
    slopes *= np.where(((made - made.mean(axis=0)) * wanted).sum(axis=0) < 0, -1, 1)
    divisor = 255 if white == 255 else 1

    def normalising(steps: Array, blacks: Array) -> Normalise:
        return Normalise(1, tuple((-blacks / steps).tolist()), tuple((1 / steps).tolist())).over(
            divisor
        )

    if made.dtype == np.uint8 and (levels := _levels(afters, slopes)):
        steps, lowest, counts = levels
        blacks = np.median(wanted - made * steps, axis=0)
        shifts = np.rint((lowest - blacks) / steps).clip(0, (255 - counts).clip(0))
        found, settled = normalising(steps, lowest - shifts * steps), {"deviation"}
        known = [each for each in Normalise.recipes(len(steps)).values() if _gives(each, levels)]
        if known or (counts == 255).all():
            settled.add("mean")
        found = min(
            known,
            key=lambda each: np.abs(np.subtract(each.over(divisor).mean, found.mean)).max(),
            default=found,
        )
        return Ending((Cast("uint8"), found, *last), float(steps.max()), frozenset(settled))
    found = normalising(slopes, wanted.mean(axis=0) - made.mean(axis=0) * slopes)
    unit = float(np.abs(slopes).max()) * white / 255
    return Ending((found, *last), unit if dtype.kind == "f" else max(unit, 1))


def _levels(afters: Sequence[Array], slopes: Array) -> tuple[Array, Array, Array] | None:
    """If each channel's values are 8-bit levels rescaled: their step, the lowest, and the number
    of steps up to the highest."""
    found = []
    for channel, slope in enumerate(slopes):
        planes = [after[..., channel] for after in afters[:16] if after.shape[2] == len(slopes)]
        if len(np.unique(planes[0][::3, ::3])) > 256:
            return None
        values = np.unique(np.concatenate([np.unique(plane) for plane in planes])).astype(float)
        if not FEWEST_LEVELS <= len(values) <= 256:
            return None
        gaps = np.diff(values)
        counts = np.append(0, np.rint(gaps / gaps[gaps < 1.5 * gaps.min()].mean()).cumsum())
        step, lowest = np.polyfit(counts, values, 1)
        uneven = np.abs(lowest + step * counts - values).max() > 0.1 * step
        if uneven or counts[-1] > 255 or not 0.3 < step / abs(slope) < 3:
            return None
        found.append((step, lowest, counts[-1]))
    steps, starts, spans = np.transpose(found)
    return steps, starts, spans


def _gives(recipe: Normalise, levels: tuple[Array, Array, Array]) -> bool:
    """Whether a normalisation takes whole 8-bit levels to the lowest and the highest."""
    steps, lowest, counts = levels
    ends = recipe.undo(np.array([[lowest, lowest + counts * steps]]), np.zeros(1))[0]
    whole = (
        np.abs(ends - np.rint(ends)).max() < 0.02 and (np.rint(ends[1] - ends[0]) == counts).all()
    )
    return bool(whole and ends.min() > -0.5 and ends.max() < 255.5)
