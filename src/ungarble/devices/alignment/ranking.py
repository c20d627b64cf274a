"""How likely a chain of moves is: by how well it places the landmarks, and how usual it is."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ungarble.devices.alignment.rules import USUAL_SIDES, Chain
from ungarble.devices.alignment.views import Views
from ungarble.transforms.pipelines import Fitted, Placing, Rotate, Scale, Warp
from ungarble.transforms.pipelines.framing import Frame
from ungarble.transforms.pipelines.placing import mapped, place_through
from ungarble.transforms.resampling.operators import Size

FAR = 4.0  # pixels: the most that a badly measured pair can add to a misfit
STAGE = 0.04  # the misfit that any stage must take away, to earn its place
RULES = (
    "fixed",
    "shorter",
    "longer",
    "square",
    "height",
    "width",
    "within",
    "factor",
    "margins",
    "multiple",
)


def gives_sizes(chain: Chain, views: Views) -> bool:
    return all(place_through(chain, view.old_size)[0] == view.new_size for view in views)


def misfit(chain: Chain, views: Views) -> float:
    """How far a chain puts the landmarks from their places, in the coarser image's pixels."""
    total = 0.0
    for view in views:
        size, matrix = place_through(chain, view.old_size)
        distance = np.hypot(*(mapped(matrix, view.new) - view.old).T).mean() / max(view.step, 1)
        wrong = max(abs(size[0] - view.new_size[0]), abs(size[1] - view.new_size[1]))
        total += min(float(distance), FAR) + FAR * (wrong > 2)
    return total / len(views)


def oddity(chain: Iterable[Placing]) -> float:
    """How unlikely it is that a person wrote a chain, in pixels of misfit."""
    return sum(STAGE + sum(weight * amount for weight, amount in _quirks(s)) for s in chain)


def _quirks(stage: Placing) -> Iterator[tuple[float, float]]:
    """What is unusual about a stage: each thing with its weight, and how much of it there is."""
    if isinstance(stage, Scale | Frame):
        yield 0.004, RULES.index(stage.rule) if stage.rule in RULES else len(RULES)
        yield 0.03, any(n > 8 and n % 4 and n % 10 and n not in USUAL_SIDES for n in stage.lengths)
        yield 0.02, any(round(n * 40, 6) % 1 for n in stage.lengths)
    if isinstance(stage, Scale):
        yield 0.01, not stage.grows
    elif isinstance(stage, Frame):
        yield from ((0.01, stage.anchor in ("start", "end")), (STAGE, any(stage.margin)))
    elif isinstance(stage, Rotate):
        yield from ((0.1, 1), (STAGE, stage.zoom != 1), (STAGE, any(stage.shift)))
        yield 0.0002, abs(stage.angle)
    elif isinstance(stage, Warp):
        yield 0.15, stage.size is not None
        yield from ((0.2, 1), (0.05, stage.perspective), (0.01, stage.basis != "pixels"))
    elif isinstance(stage, Fitted):
        yield 0.06, 1


def ranked(chains: Iterable[Chain], views: Views) -> list[Chain]:
    """The likeliest first. Of chains that the pairs cannot tell apart, the earlier stays so."""
    return sorted(dict.fromkeys(chains), key=lambda c: round(misfit(c, views) + oddity(c), 6))


def leading(chains: Sequence[Chain], views: Views) -> list[Chain]:
    """The first of some ranked chains, and those that the landmarks hardly tell from it.

    The first without a warp stays too, since a warp can pass for any small error of the others.
    """
    fewest = min(_count(chain, "resize") for chain in chains)
    costs = {
        c: misfit(c, views) + oddity(c) for c in chains if _count(c, "resize") <= max(fewest, 1)
    }
    plain = next((chain for chain in costs if not _count(chain, "warp")), None)
    return [c for c, cost in costs.items() if cost < 1.3 * min(costs.values()) or c == plain]


def _count(chain: Chain, role: str) -> int:
    return sum(stage.role == role for stage in chain)


def effect(chain: Chain, sizes: Iterable[Size]) -> list[object]:
    """All that a chain does to images of some sizes: the frames of its resizes, and the result."""
    ends = [at + 1 for at, stage in enumerate(chain) if stage.computes or at == len(chain) - 1]
    placed = (place_through(chain[:end], size) for size in sizes for end in ends)
    return [(size, (matrix.round(6) + 0.0).tobytes()) for size, matrix in placed]
