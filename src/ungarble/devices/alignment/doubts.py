"""Whether the sizes of the pairs settle the rule for other sizes."""

from collections.abc import Iterable, Sequence

import numpy as np

from ungarble.devices.alignment.placements import SHIFTING, shifting
from ungarble.devices.alignment.ranking import effect, oddity
from ungarble.devices.alignment.rules import Chain, plain_chains
from ungarble.devices.alignment.views import Views, around, upright
from ungarble.transforms.pipelines import Placing, Rotate, Scale, Warp
from ungarble.transforms.pipelines.framing import Frame
from ungarble.transforms.pipelines.warps import CENTRES
from ungarble.transforms.resampling.operators import Size

UNLIKELY = 0.035  # the oddity beyond that of a chain at which a rival raises no doubt
OFTEN = 0.15  # the share of sizes on which it must then differ


def telling_size(chain: Chain, views: Views, sizes: Sequence[Size]) -> Size | None:
    """A size that would tell a chain from a likely rival, if none of the pairs' `sizes` does."""
    if len(sizes) == 1 and any(isinstance(stage, Scale | Frame | Warp) for stage in chain):
        return round(sizes[0][0] * 1.31), round(sizes[0][1] * 1.13)
    rivals: list[Chain] = [
        (*chain[:at], each, *chain[at + 1 :])
        for at in range(len(chain))
        for each in _forms_of(chain[at])
    ]
    plain = around(plain_chains, upright(views))
    kernel = next((stage.kernel for stage in chain if isinstance(stage, Scale)), SHIFTING[0])
    likely = (each for each in plain if oddity(each) < oddity(chain) + UNLIKELY)
    rivals += [tuple(shifting(stage, kernel) for stage in each) for each in likely]
    probes = np.random.default_rng(0).uniform(0.7, 1.5, (30, 2)) * np.sqrt(np.prod(sizes[0]))
    others = [(round(height), round(width)) for height, width in probes]
    for rival in (each for each in rivals if effect(each, sizes) == effect(chain, sizes)):
        differing = [size for size in others if effect(rival, [size]) != effect(chain, [size])]
        if len(differing) > OFTEN * len(others):
            return differing[0]
    return None


def _forms_of(stage: Placing) -> Iterable[Placing]:
    if isinstance(stage, Scale | Frame):
        return stage.roundings() if isinstance(stage, Scale) else stage.centrings()
    return stage.each("centre", CENTRES) if isinstance(stage, Rotate) else ()
