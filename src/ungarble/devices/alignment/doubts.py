"""Choosing among the rules for sizes that the pairs cannot tell apart, and saying so."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from ungarble.devices.alignment.ranking import effect, oddity
from ungarble.devices.alignment.rules import Chain, plain_chains
from ungarble.devices.alignment.views import Views, around, upright
from ungarble.transforms.pipelines import Crop, Placing, Scale, Warp
from ungarble.transforms.pipelines.framing import Frame
from ungarble.transforms.resampling.operators import Size

RULE = ("rule", "lengths", "rounding", "grows", "anchor", "margin")  # the fields that make a rule
UNLIKELY = 0.035  # the oddity beyond that of a chain at which a rival raises no doubt
OFTEN = 0.15  # the share of sizes on which it must then differ


def twins(chain: Chain, views: Views, sizes: Sequence[Size]) -> list[Chain]:
    """The chains of its sort that do just the same to images of some sizes, the likeliest first."""

    def dressed(new: Placing, old: Placing) -> Placing:
        if isinstance(old, Scale | Frame):
            return old.but(**{name: getattr(new, name) for name in RULE if hasattr(old, name)})
        return old

    plain = around(plain_chains, upright(views))
    alike = (each for each in plain if list(map(type, each)) == list(map(type, chain)))
    skeletons = dict.fromkeys([*(tuple(map(dressed, each, chain)) for each in alike), chain])
    near = (each for each in skeletons if oddity(each) < oddity(chain) + UNLIKELY)
    options = (each for skeleton in near for each in itertools.product(*map(_forms_of, skeleton)))
    own = [effect(chain, [size]) for size in sizes]
    same = (c for c in options if all(effect(c, [s]) == e for s, e in zip(sizes, own, strict=True)))
    return sorted(dict.fromkeys([*same, chain]), key=lambda c: (oddity(c), not _is_torchvisions(c)))


def _is_torchvisions(chain: Chain) -> bool:
    """Whether it rounds as that library's `Resize` and `CenterCrop` do, with a kernel of its."""
    return any(
        isinstance(one, Scale)
        and (one.rule, one.rounding) == ("shorter", "floor")
        and one.kernel.startswith(("pillow", "torch"))
        and isinstance(other, Crop)
        and other.anchor == "round"
        for one, other in itertools.pairwise(chain)
    )


def telling_size(twins: Sequence[Chain], sizes: Sequence[Size], overlaid: bool) -> Size | None:
    """A size that would tell the first of some twins from a likely other, if that is often so."""
    chain, *rivals = twins
    if len(sizes) == 1 and (overlaid or any(isinstance(s, Scale | Frame | Warp) for s in chain)):
        return round(sizes[0][0] * 1.31), round(sizes[0][1] * 1.13)
    probes = np.random.default_rng(0).uniform(0.7, 1.5, (30, 2)) * np.sqrt(np.prod(sizes[0]))
    others = [(round(height), round(width)) for height, width in probes]
    for rival in (each for each in rivals if oddity(each) < oddity(chain) + UNLIKELY):
        differing = [size for size in others if effect(rival, [size]) != effect(chain, [size])]
        if len(differing) > OFTEN * len(others):
            return differing[0]
    return None


def _forms_of(stage: Placing) -> Iterable[Placing]:
    if isinstance(stage, Scale | Frame):
        return stage.roundings() if isinstance(stage, Scale) else stage.centrings()
    return (stage,)
