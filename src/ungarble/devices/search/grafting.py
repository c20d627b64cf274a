"""Giving a chain other stages to move its pixels."""

from ungarble._core import Array
from ungarble.devices.alignment import Chain
from ungarble.transforms import pipelines as p
from ungarble.transforms.pipelines import Stage, Stages
from ungarble.transforms.pipelines.sampling import Sampling

KERNELS = ("pillow-bilinear", "opencv-bilinear", "opencv-nearest", "torch-bilinear-align-corners")
"""One of each family: with antialiasing, without, and the two that shift the picture."""

OUTLINE = ("rule", "lengths", "margin", "basis", "expand", "grows", "way")


def outline(stages: Stages) -> list[object]:
    """The moves of a chain, without the choices that their variants go through."""
    moves = (stage for stage in stages if isinstance(stage, p.Placing))
    return [(type(stage), *(getattr(stage, name, None) for name in OUTLINE)) for stage in moves]


def regrafted(stages: Stages, chain: Chain, x: Array) -> Stages:
    """Some stages with other ones to move the pixels, which take over their kernels and fills."""
    old = [stage for stage in stages if isinstance(stage, p.Placing)]

    def dressed(stage: p.Placing) -> Stage:
        like = next((each for each in old if each.role == stage.role), None)
        if isinstance(like, p.Scale) and isinstance(stage, p.Scale) and stage.rounding != "library":
            return stage.but(kernel=like.kernel, cast=like.cast)
        if isinstance(like, Sampling) and isinstance(stage, Sampling):
            same = (each for each in (stage, *stage.variants(x)) if each.method == like.kernel)
            return next(same, stage).but(fill=like.fill)
        if isinstance(like, p.Pad) and isinstance(stage, p.Pad):
            return stage.but(fill=like.fill, border=like.border)
        return stage

    new = list(map(dressed, chain))
    if len(new) == len(old):
        return tuple(new.pop(0) if isinstance(stage, p.Placing) else stage for stage in stages)
    first = next((at for at, stage in enumerate(stages) if stage in old and stage.computes), 0)
    earlier, later = (
        [s for s in part if s not in old] for part in (stages[:first], stages[first:])
    )
    return *earlier, *new, *later
