"""The chains of stages that put every pair's landmarks where they were found, likeliest first."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from ungarble.devices.alignment.ranking import FAR, effect, gives_sizes, misfit, oddity, ranked
from ungarble.devices.alignment.rules import Chain, plain_chains, twice_resized
from ungarble.devices.alignment.views import (
    LOOSE,
    Views,
    around,
    is_mirrored,
    peeled_ends,
    upright,
    varied,
)
from ungarble.devices.alignment.warps import WARP_KERNELS, with_rotation, with_warp
from ungarble.transforms.pipelines import Flip, Placing, Rotate, Scale
from ungarble.transforms.pipelines.framing import FLIPS, Frame
from ungarble.transforms.pipelines.sizes import with_kernel
from ungarble.transforms.pipelines.warps import CENTRES
from ungarble.transforms.resampling.operators import Size

CLOSE = 0.35  # pixels: the misfit below which no warp is looked for
UNROUNDED = 0.8  # and one that even the true chain may have, until its sizes are rounded rightly
SKELETONS = 10  # of each sort
MIRRORS = list(FLIPS)[:2]
SHIFTING = ("pillow-bilinear", "opencv-nearest", "torch-bilinear-align-corners")


def placements(views: Views) -> list[Chain]:
    """Each gives every after image its size exactly. There are none if no rule holds.

    A warp is looked for only if no plain chain is close, and the rarer sorts of warp come later.
    """
    measured, ends = list(upright(views)), list(peeled_ends(views))
    chains = _finished(around(plain_chains, measured), views, SKELETONS)
    for rare, middles in itertools.product((False, True), (with_rotation, with_warp)):
        if any(misfit(chain, views) < CLOSE * (1 + rare) for chain in chains):
            break
        skeletons = (
            (*first, *chain, *last)
            for first, inner, last in ends
            if rare == _is_rare(first + last) and not is_mirrored(inner)
            for chain in middles(inner)
        )
        chains += _finished(skeletons, views, SKELETONS)
    chains += _finished(around(twice_resized, measured), views, SKELETONS // 3)
    return ranked(chains, views)


def _finished(skeletons: Iterable[Chain], views: Views, count: int) -> list[Chain]:
    """The best of some chains, with their roundings chosen. A few pairs pick them out."""
    few = varied(views, 4)
    rough = {each: misfit(each, few) for each in dict.fromkeys(skeletons)}
    near = [each for each in rough if rough[each] < FAR / 2]
    near.sort(key=lambda each: max(rough[each], UNROUNDED) + oddity(each) + rough[each] / 20)
    distinct = itertools.islice(_distinct(near, [view.old_size for view in views]), 2 * count)
    rounded = ranked((_best_rounding(chain, few) for chain in distinct), few)
    chains = (_best_rounding(chain, views) for chain in rounded[:count])
    return [c for c in chains if gives_sizes(c, views) and misfit(c, views) < LOOSE]


def _distinct(chains: Iterable[Chain], sizes: Sequence[Size]) -> Iterator[Chain]:
    """The first of each set of chains that do the same to images of some sizes."""
    seen = set()
    for chain in chains:
        if (own := tuple(effect(chain, sizes))) not in seen:
            seen.add(own)
            yield chain


def _is_rare(ends: Chain) -> bool:
    """Whether a warp, with or without a mirror, could make them: a turn, or an uneven border."""
    turns = any(isinstance(stage, Flip) and stage.way not in MIRRORS for stage in ends)
    return turns or any(isinstance(stage, Frame) and stage.anchor == "start" for stage in ends)


def _best_rounding(chain: Chain, views: Views) -> Chain:
    """A resize and the frame next to it take their best forms together, as each rounds for both.

    If that leaves a misfit, the resize tries the kernels that shift the picture.
    """

    def error(each: Chain) -> float:
        return round(misfit(each, views), 6) + FAR * (not gives_sizes(each, views))

    def rounded(chain: Chain) -> Chain:
        places = [at for at, stage in enumerate(chain) if stage.role != "flip"]
        for some in [places[k : k + 2] for k in range(max(len(places) - 1, 1))]:
            forms = [_roundings(stage) if at in some else [stage] for at, stage in enumerate(chain)]
            chain = min(itertools.product(*forms), key=error)
        return chain

    if error(best := rounded(chain)) < CLOSE / 2:
        return best
    shifted = (tuple(with_kernel(stage, kernel) for stage in chain) for kernel in SHIFTING)
    return min(
        [best, *(rounded(each) for each in dict.fromkeys(shifted) if each != chain)], key=error
    )


def _roundings(stage: Placing) -> Iterable[Placing]:
    """A stage in each of the forms that differ by a pixel or less, the commonest first."""
    if isinstance(stage, Scale):
        found = list(stage.roundings())
        given = [each for each in found if each.rounding == "library"]
        others = ("opencv-bilinear", "torch-bilinear")
        return [*found, *(each.but(kernel=kernel) for each in given for kernel in others)]
    if isinstance(stage, Rotate):
        rivals = ("pillow-bilinear", "scipy-bilinear") * (stage.expand and stage.zoom == 1)
        own = stage.but(kernel=WARP_KERNELS[0], centre="middle")
        return [*(own.but(kernel=k) for k in rivals), *(own.but(centre=c) for c in CENTRES)]
    return list(stage.centrings()) if isinstance(stage, Frame) else [stage]
