"""The chains of stages that put every pair's landmarks where they were found, likeliest first."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.devices.search.landmarks import Landmarks
from ungarble.devices.search.rules import USUAL_SIDES, Chain, Measures, plain_chains, twice_resized
from ungarble.transforms.pipelines import Flip, Pad, Placing, Rotate, Scale, Warp
from ungarble.transforms.pipelines.framing import FLIPS, Frame
from ungarble.transforms.pipelines.placing import homography, mapped, place_through
from ungarble.transforms.pipelines.warps import CENTRES
from ungarble.transforms.resampling.operators import Size

Views = Sequence[Landmarks]
FAR = 4.0  # pixels: the most that a badly measured pair can add to a misfit
LOOSE = 1.5  # the misfit beyond which a chain is not the rule
CLOSE = 0.35  # and the misfit below which no warp is looked for
ALIKE = 0.88  # the cosine between two pairs' matrices, which their shapes may stretch apart
BENT = 1.5  # pixels by which perspective must move a corner, to be real
MIRRORS = list(FLIPS)[:2]
SKELETONS = 10
UNLIKELY = 0.035  # the oddity beyond that of a chain at which a rival raises no doubt
OFTEN = 0.15  # the share of sizes on which it must then differ
WARP_KERNELS = ("opencv5-bilinear", "pillow-bilinear", "torch-bilinear")
SHIFTING = ("pillow-bilinear", "opencv-nearest", "torch-bilinear-align-corners")
RULES = ("fixed", "shorter", "longer", "square", "within", "factor", "margins", "multiple")


def placements(views: Views) -> list[Chain]:
    """Each gives every after image its size exactly. There are none if no rule holds."""
    few = _varied(views, 4)

    def finished(skeletons: Iterable[Chain], count: int = SKELETONS) -> list[Chain]:
        # Until its sizes are rounded rightly, even the true chain is off by half a pixel.
        rough = {each: misfit(each, few) for each in dict.fromkeys(skeletons)}
        ranked = sorted(
            rough, key=lambda each: max(rough[each], 0.8) + oddity(each) + rough[each] / 20
        )
        near = _distinct((c for c in ranked if rough[c] < FAR / 2), [v.old_size for v in views])
        rounded = _best((_best_rounding(c, few) for c in itertools.islice(near, 2 * count)), few)
        chains = (_best_rounding(each, views) for each in rounded[:count])
        return [c for c in chains if gives_sizes(c, views) and misfit(c, views) < LOOSE]

    upright, peeled = list(_upright(views)), list(_peeled(views))
    chains = finished(_around(plain_chains, upright))
    for turned, warps in itertools.product((False, True), (_rotated, _warped)):
        if min((misfit(chain, views) for chain in chains), default=FAR) < CLOSE:
            break
        chains += finished(
            (*first, *chain, *last)
            for first, inner, last in peeled
            if turned == _is_turn(first + last)
            and np.median(np.linalg.det(_linear(inner)[:, :, :2])) > 0
            for chain in warps(inner)
        )
    return _best(chains + finished(_around(twice_resized, upright), SKELETONS // 3), views)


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


def agreeing(views: Views) -> list[Landmarks]:
    """The pairs that were turned and moved like most others. Small pictures line up by chance."""
    if not views:
        return []
    linear = _linear(views)[:, :, :2]
    ways = linear / np.linalg.norm(linear, axis=(1, 2), keepdims=True)
    alike = np.einsum("aij,bij->ab", ways, ways) > ALIKE
    for a, one in enumerate(views):
        matrix = homography(one.new, one.old)
        for b, other in enumerate(views):
            if one.old_size == other.old_size:  # and so they must be placed just alike
                apart = np.hypot(*(mapped(matrix, other.new) - other.old).T).mean()
                alike[a, b] &= apart < LOOSE * max(other.step, 1)
    return [view for view, row in zip(views, alike, strict=True) if row.mean() >= 0.5]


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
    total = 0.0
    for stage in chain:
        total += 0.04
        if isinstance(stage, Scale | Frame):
            total += 0.004 * (RULES.index(stage.rule) if stage.rule in RULES else len(RULES))
            total += 0.03 * any(
                n > 8 and n % 4 and n % 10 and n not in USUAL_SIDES for n in stage.lengths
            )
            total += 0.02 * any(round(n, 3) != n or round(n * 40, 6) % 1 for n in stage.lengths)
        if isinstance(stage, Scale):
            total += 0.01 * (not stage.grows)
        elif isinstance(stage, Frame):
            total += 0.01 * (stage.anchor in ("start", "end")) + 0.04 * any(stage.margin)
        elif isinstance(stage, Rotate):
            total += (
                0.1 + 0.04 * (stage.zoom != 1) + 0.04 * any(stage.shift) + abs(stage.angle) / 5e3
            )
        elif isinstance(stage, Warp):
            total += 0.2 + 0.05 * stage.perspective + 0.01 * (stage.basis != "pixels")
        elif not isinstance(stage, Flip):
            total += 0.06
    return total


def _best(chains: Iterable[Chain], views: Views) -> list[Chain]:
    """The sort is stable, so of chains that the pairs cannot tell apart the commoner stays first."""
    return sorted(dict.fromkeys(chains), key=lambda c: round(misfit(c, views) + oddity(c), 6))


def _effect(chain: Chain, sizes: Iterable[Size]) -> list[object]:
    """All that a chain does to images of some sizes: the frames of its resizes, and the result."""
    ends = [at + 1 for at, stage in enumerate(chain) if stage.computes or at == len(chain) - 1]
    placed = (place_through(chain[:end], size) for size in sizes for end in ends)
    return [(size, (matrix.round(6) + 0.0).tobytes()) for size, matrix in placed]


def _distinct(chains: Iterable[Chain], sizes: Sequence[Size]) -> Iterator[Chain]:
    """The first of each set of chains that do the same to images of some sizes."""
    seen = set()
    for chain in chains:
        if (effect := tuple(_effect(chain, sizes))) not in seen:
            seen.add(effect)
            yield chain


def telling_size(chain: Chain, views: Views, sizes: Sequence[Size]) -> Size | None:
    """A size that would tell a chain from a likely rival, if none of the pairs' `sizes` does."""
    if len(sizes) == 1 and any(isinstance(stage, Scale | Frame | Warp) for stage in chain):
        return round(sizes[0][0] * 1.31), round(sizes[0][1] * 1.13)
    rivals = [
        (*chain[:at], each, *chain[at + 1 :])
        for at in range(len(chain))
        for each in _forms_of(chain[at])
    ]
    plain = _around(plain_chains, _upright(views))
    kernel = next((stage.kernel for stage in chain if isinstance(stage, Scale)), SHIFTING[0])
    likely = (each for each in plain if oddity(each) < oddity(chain) + UNLIKELY)
    rivals += [tuple(_shifting(stage, kernel) for stage in each) for each in likely]
    probes = np.random.default_rng(0).uniform(0.7, 1.5, (30, 2)) * np.sqrt(np.prod(sizes[0]))
    others = [(round(height), round(width)) for height, width in probes]
    for rival in (each for each in rivals if _effect(each, sizes) == _effect(chain, sizes)):
        differing = [size for size in others if _effect(rival, [size]) != _effect(chain, [size])]
        if len(differing) > OFTEN * len(others):
            return differing[0]
    return None


def _forms_of(stage: Placing) -> Iterable[Placing]:
    if isinstance(stage, Scale | Frame):
        return stage.roundings() if isinstance(stage, Scale) else stage.centrings()
    return stage.each("centre", CENTRES) if isinstance(stage, Rotate) else ()


def _varied(views: Views, count: int) -> Views:
    by_size = {view.old_size: view for view in sorted(views, key=lambda view: view.correlation)}
    return [*by_size.values()][:count] if len(by_size) > 1 else views[:count]


def _roundings(stage: Placing) -> Iterable[Placing]:
    """A stage in each of the forms that differ by a pixel or less, the commonest first."""
    if isinstance(stage, Scale):
        found = list(stage.roundings())
        given = [each for each in found if each.rounding == "library"]
        others = ("opencv-bilinear", "torch-bilinear")
        return [*found, *(each.but(kernel=kernel) for each in given for kernel in others)]
    if isinstance(stage, Rotate):
        others = ("pillow-bilinear", "scipy-bilinear") * (stage.expand and stage.zoom == 1)
        own = stage.but(kernel=WARP_KERNELS[0], centre="middle")
        return [*(own.but(kernel=k) for k in others), *(own.but(centre=c) for c in CENTRES)]
    return list(stage.centrings()) if isinstance(stage, Frame) else [stage]


def _best_rounding(chain: Chain, views: Views) -> Chain:
    """A resize and the frame next to it take their best forms together, as each rounds for both.

    If that leaves a misfit, the resize tries the kernels that shift the picture.
    """

    def error(each: Chain) -> float:
        return round(misfit(each, views), 6) + FAR * (not gives_sizes(each, views))

    def rounded(chain: Chain) -> Chain:
        places = [at for at, stage in enumerate(chain) if stage.role != "flip"]
        for some in list(itertools.pairwise(places)) or [tuple(places)]:
            forms = [_roundings(stage) if at in some else [stage] for at, stage in enumerate(chain)]
            chain = min(itertools.product(*forms), key=error)
        return chain

    if error(best := rounded(chain)) < CLOSE / 2:
        return best
    shifted = (tuple(_shifting(stage, kernel) for stage in chain) for kernel in SHIFTING)
    return min(
        [best, *(rounded(each) for each in dict.fromkeys(shifted) if each != chain)], key=error
    )


def _shifting(stage: Placing, kernel: str) -> Placing:
    free = isinstance(stage, Scale) and stage.rounding != "library"
    return stage.but(kernel=kernel) if free else stage


def _without_first(stage: Placing, view: Landmarks) -> Landmarks:
    size, matrix = stage.place(view.old_size)
    return replace(view, old_size=size, old=mapped(np.linalg.inv(matrix), view.old))


def _without_last(stage: Placing, view: Landmarks, size: Size) -> Landmarks:
    return replace(view, new_size=size, new=mapped(stage.place(size)[1], view.new))


def _peeled(views: Views) -> Iterator[tuple[Chain, Views, Chain]]:
    """Flips and borders that may come first or last, and what is left to explain between them."""
    ends: list[tuple[Chain, Views]] = [((), views)]
    top, bottom, left, right = np.min([view.margins for view in views], axis=0).tolist()
    if top + bottom + left + right:
        pad = Pad("margins", (top + bottom, left + right))
        pad = pad if (top, left) == (bottom, right) else pad.but(anchor="start", margin=(top, left))
        sizes = [(v.new_size[0] - top - bottom, v.new_size[1] - left - right) for v in views]
        ends.append(((pad,), list(map(_without_last, [pad] * len(views), views, sizes))))
    for last, inner in ends:
        yield (), inner, last
        for flip in map(Flip, FLIPS):
            yield (flip,), [_without_first(flip, view) for view in inner], last
            yield (
                (),
                [_without_last(flip, v, flip.place(v.new_size)[0]) for v in inner],
                (flip, *last),
            )


def _linear(views: Views) -> Array:
    """For each pair, the 2x3 matrix that best takes places in the new image to the old."""
    return np.array([homography(view.new, view.old, False)[:2] for view in views])


def _sizes(views: Views) -> tuple[Array, Array]:
    return np.array([v.old_size for v in views]), np.array([v.new_size for v in views])


def _upright(views: Views) -> Iterator[tuple[Chain, Measures, Chain]]:
    """The flips and borders that leave the axes as they were, and the measures between them."""
    for first, inner, last in _peeled(views):
        matrices = _linear(inner)
        steps, skews = matrices[:, [1, 0], [1, 0]], np.abs(matrices[:, [1, 0], [0, 1]])
        if np.median(steps - 10 * skews, axis=0).min() > 0:
            scales = 1 / np.abs(steps).clip(1e-3)
            middles = [
                np.mean(v.new, axis=0) - np.mean(v.old, axis=0) * s[::-1]
                for v, s in zip(inner, scales, strict=True)
            ]
            yield first, Measures(*_sizes(inner), scales, np.array(middles)[:, ::-1]), last


def _around(
    middles: Callable[[Measures], Iterable[Chain]], upright: Iterable[tuple[Chain, Measures, Chain]]
) -> Iterator[Chain]:
    return ((*first, *c, *last) for first, measures, last in upright for c in middles(measures))


def _rotated(views: Views) -> Iterator[Chain]:
    yield from _among_guesses(views, _rotations)
    yield from _expanding(views, _linear(views)[:, :, :2])


def _warped(views: Views) -> Iterator[Chain]:
    return _among_guesses(views, _warps)


def _among_guesses(
    views: Views, left_over: Callable[[Views], Iterator[Placing]]
) -> Iterator[Chain]:
    """Each guess at the plain stages, with what is then left over at each place among them."""
    few = _varied(views, 5)
    for plain in _best_guesses(views, _linear(views)[:, :, :2]):
        for at in range(len(plain) + 1):
            inner = [_between(plain[:at], plain[at:], view) for view in few]
            yield from ((*plain[:at], warp, *plain[at:]) for warp in left_over(inner))


def _between(first: Chain, last: Chain, view: Landmarks) -> Landmarks:
    """The landmarks of a stage that lies between two chains. Alone, it may change the size."""
    size, inwards = place_through(first, view.old_size)
    old, new = (
        mapped(np.linalg.inv(inwards), view.old),
        mapped(place_through(last, size)[1], view.new),
    )
    return replace(
        view, old_size=size, new_size=size if first + last else view.new_size, old=old, new=new
    )


def _is_turn(chain: Chain) -> bool:
    """Whether it flips in a way that a rotation, with or without a mirror, could do as well."""
    return any(isinstance(stage, Flip) and stage.way not in MIRRORS for stage in chain)


def _angles(linear: Array) -> Array:
    """Degrees anticlockwise, roughly, if the matrices are unevenly scaled."""
    return np.degrees(
        np.arctan2(linear[:, 1, 0] - linear[:, 0, 1], linear[:, 0, 0] + linear[:, 1, 1])
    )


def _centred(olds: Array, news: Array, scales: Array) -> Measures:
    return Measures(olds, news, scales, (news - olds * scales) / 2)


def _best_guesses(views: Views, linear: Array) -> list[Chain]:
    """Plain chains for the scales that a rotation would leave, and for the usual ones."""
    olds, news = _sizes(views)
    ratios = news / olds
    guesses = [1 / np.linalg.norm(linear, axis=axis)[:, ::-1] for axis in (1, 2)]
    cover, within = (np.repeat(f(ratios, axis=1, keepdims=True), 2, 1) for f in (np.max, np.min))
    guesses += [ratios**0, ratios, cover, within]
    larger = [
        s
        for s in {*USUAL_SIDES, news.min() + 32, round(news.min() / 0.875)}
        if 1 < s / news.min() < 1.4
    ]
    guesses += [each * side / news.min() for side in larger for each in (cover, ratios)]
    chains: list[Chain] = [()]
    for scales in {each.round(3).tobytes(): each for each in guesses}.values():
        found = (
            chain for chain in plain_chains(_centred(olds, news, scales)) if _is_centred(chain)
        )
        chains += sorted(found, key=oddity)[:2]
    return list(dict.fromkeys(chains))


def _is_centred(chain: Chain) -> bool:
    return not any(isinstance(stage, Frame) and stage.anchor != "floor" for stage in chain)


def _warps(views: Views) -> Iterator[Placing]:
    """A warp in each form, with the median of the values that the pairs ask for."""
    sizes = [view.old_size for view in views]
    matrices = [homography(view.new, view.old) for view in views]
    bend = np.median(np.abs(np.array(matrices)[:, 2, :2] * np.square(sizes)[:, ::-1]).max(axis=1))
    if not (perspective := bool(bend > BENT)):
        matrices = [homography(view.new, view.old, False) for view in views]
    size = None if all(view.new_size == view.old_size for view in views) else views[0].new_size
    for kernel in WARP_KERNELS[: 3 - perspective]:
        blank = Warp((0.0,) * (8 if perspective else 6), size=size, kernel=kernel)
        for form in (each for each in blank.forms() if not each.inset):
            values = [each.values for each in map(form.placed, matrices, sizes)]
            yield form.but(values=tuple(np.median(values, axis=0).tolist()))


def _rotations(views: Views) -> Iterator[Placing]:
    matrices = _linear(views)
    angle = _middle_angle(_angles(matrices))
    zoom = float(np.median(np.abs(np.linalg.det(matrices[:, :, :2]) + 1e-12) ** -0.5))
    middles = _sizes(views)[0][:, ::-1] / 2
    ends = np.linalg.pinv(matrices[:, :, :2]) @ (middles - matrices[:, :, 2])[..., None]
    right, down = np.median(ends[..., 0] - middles, axis=0).round(2).tolist()
    zooms = [1.0, *[round(zoom, 4)] * (abs(zoom - 1) > 0.005)]
    shifts = [(0.0, 0.0), *[(right, down)] * (math.hypot(right, down) > 0.7)]
    return (Rotate(round(angle, 3), zoom=z, shift=s) for z in zooms for s in shifts)


def _middle_angle(angles: Array) -> float:
    """The median, of angles that may lie on both sides of 180."""
    return float((angles[0] + np.median((angles - angles[0] + 180) % 360)) % 360 - 180)


def _expanding(views: Views, linear: Array) -> Iterator[Chain]:
    """Chains that begin or end with a rotation whose frame grows to hold it."""
    for axis in (1, 2):
        angle = _middle_angle(_angles(linear / np.linalg.norm(linear, axis=axis, keepdims=True)))
        for near in dict.fromkeys(round(angle, digits) for digits in (0, 1, 2)):
            if abs(near - angle) > 0.15 or not near:
                continue
            turn = Rotate(near, expand=True)
            if axis == 1:
                inner = [_without_first(turn, view) for view in views]
            else:
                inner = [_without_last(turn, v, _unexpanded(turn, v)) for v in views]
            scales = 1 / np.linalg.norm(_linear(inner)[:, :, :2], axis=1)[:, ::-1]
            for chain in plain_chains(_centred(*_sizes(inner), scales)):
                yield (turn, *chain) if axis == 1 else (*chain, turn)


def _unexpanded(turn: Rotate, view: Landmarks) -> Size:
    """About the size that a rotation expanded to that of the after image."""
    spans = np.abs(turn.place((1, 1))[1][:2, :2])
    height, width = np.linalg.lstsq(spans, np.array(view.new_size) - 0.5, rcond=0.02)[0]
    return max(round(height), 1), max(round(width), 1)
