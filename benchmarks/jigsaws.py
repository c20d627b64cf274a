"""Jigsaws, linear maps and rolled rows, each from one picture and with no hints."""

import io
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import ungarble
from benchmarks.common import header, row, run
from benchmarks.corpus import APPLIED, ROLES, photographs
from benchmarks.speed import scanning
from tests import scrambles
from tests.scrambles import number_pixels, score_tiles, shuffle_tiles
from training import data
from training.parallel import on_all_cores
from training.tiny import few, scaled
from ungarble.transforms import steps_of

SETS = ("mit-432", "mcgill-540", "bgu-805", "bgu-2360", "bgu-3300")


def read(path):
    with Image.open(path) as file:
        return np.asarray(file.convert("RGB"))


def list_set(name):
    return [path for path in data.files("jigsaws") if path.parent.name == name]


def scan(image):
    """Return the verdict, and a function that repairs any picture in the same way."""
    groups = ungarble.scan([image], vision=False).groups
    if not (groups and groups[0].transform):
        return groups[0].repair if groups else "clean", lambda x: x
    steps = [step for step in steps_of(groups[0].transform)[::-1] if step.moves]

    def repair(picture):
        for step in steps:
            picture = step.undo(picture[None])[0]
        return picture

    return groups[0].repair, repair


def solve_standard(pose, path):
    """Score by the tiles' numbers, as the papers do, and with equal tiles as interchangeable."""
    original = read(path)
    damaged, numbers = (
        shuffle_tiles(x, 28, rng=np.random.default_rng(len(path.name) + int(path.stem)), pose=pose)
        for x in (original, number_pixels(original))
    )
    verdict, repair = scan(damaged)
    by_number, by_content = (
        max(score_tiles(np.rot90(repair(x), k), truth, 28) for k in ((0, 2) if pose else (0,)))
        for x, truth in ((numbers, number_pixels(original)), (damaged, original))
    )
    is_sure = verdict in ("exact", "up-to-symmetry")
    return (
        by_number,
        by_content,
        by_content == 1,
        verdict in APPLIED,
        is_sure,
        is_sure and by_content < 1,
    )


def standard(pose=None):
    header(
        "Set", "Pictures", "Direct", "Equal tiles alike", "Perfect", "Applied", "Sure", "Wrongly"
    )
    for name in few(SETS):
        results = np.array(list(on_all_cores(partial(solve_standard, pose), list_set(name))))
        shares = (f"{share:.1%}" for share in results[:, :2].mean(axis=0))
        row(name, len(results), *shares, *results[:, 2:].sum(axis=0).astype(int))


def rotated():
    standard(scrambles.rotate)


def list_pictures(name):
    """List larger pictures than the photographs, cut to 600x800 at the most."""
    if "test" not in ROLES:
        name = {"camera files": "aerial scenes", "manga": "receipts"}[name]
    pictures = (read(path) for path in data.files(name)[:: 1 if name == "camera files" else 5])
    return [x[:601, :803] for x in pictures if min(x.shape[:2]) >= scaled(400, 1)][:12]


def solve_as_it_occurs(kind, pictures, number):
    rng, original = np.random.default_rng(number), pictures[number]
    original = original[: -rng.integers(1, 9), : -rng.integers(1, 9)]
    side = int(np.sqrt(original[..., 0].size / rng.uniform(*scaled((40, 600), (9, 12))))) + 1
    sides = side, side * (3 if kind == "oblong tiles" else 2) // 2
    damage = partial(shuffle_tiles, height=sides[0], width=sides[1], ragged=kind == "ragged tiles")
    if kind == "uneven strips":
        damage = partial(scrambles.shuffle_strips, count=rng.integers(5, 20))
    given = damaged = damage(original, rng=np.random.default_rng(number))
    if kind == "after JPEG":
        given = Image.open(io.BytesIO(scrambles.save_as_jpeg(damaged, 80 + 5 * (number % 4))))
    verdict, repair = scan(given)
    share = score_tiles(repair(damaged), original, *sides)
    is_right = int(share >= 0.95)
    return Counter(
        right=is_right,
        applied=is_right and verdict in APPLIED,
        wrong=int(verdict == "exact" and share < 1),
        placed=share,
    )


def occurring():
    """Every picture has margins, since the tiles do not divide it."""
    header(
        "Pictures",
        "Case",
        "Count",
        "95% in place",
        "And applied",
        "Tiles in place",
        "Wrongly `exact`",
    )
    for name in few(["camera files", "manga"]):
        count = len(pictures := list_pictures(name))
        for kind in ("margins", "ragged tiles", "oblong tiles", "uneven strips", "after JPEG"):
            n = sum(
                on_all_cores(partial(solve_as_it_occurs, kind, pictures), range(count)), Counter()
            )
            row(
                name,
                kind,
                count,
                n["right"],
                n["applied"],
                f"{n['placed'] / count:.1%}",
                n["wrong"],
            )


def undo_linear_map(number):
    """A third are cat maps, a third have other factors, and a third are any map with a shift."""
    rng, image = np.random.default_rng(number), photographs()[number]
    side = min(image.shape[:2]) - rng.integers(8)
    original, (p, q), shift = image[:side, :side], rng.integers(1, 20, 2), (0, 0)
    matrix = [[1, p], [q, p * q + 1]] if number % 3 else [[1, 1], [1, 2]]
    while number % 3 == 2 and (shift == (0, 0) or np.gcd(round(np.linalg.det(matrix)), side) > 1):
        matrix, shift = rng.integers(side, size=(2, 2)), tuple(rng.integers(side, size=2))
    verdict, repair = scan(
        damaged := scrambles.map_linearly(original, matrix, rng.integers(1, 12), shift)
    )
    turns = scrambles.list_turns(repair(damaged))
    return (
        verdict,
        np.array_equal(turns[0], original),
        any(scrambles.is_rolled(x, original) for x in turns),
    )


def undo_rolled_rows(number):
    original = photographs()[number]
    reach = original.shape[1] if number % 2 else 30
    verdict, repair = scan(
        damaged := scrambles.roll_rows(original, reach, np.random.default_rng(number))
    )
    return (
        verdict,
        np.array_equal(repair(damaged), original),
        scrambles.is_rolled(repair(damaged), original),
    )


def undo_shuffled_lines(number):
    rng, original = np.random.default_rng(number), photographs()[number]
    verdict, repair = scan(damaged := rng.permutation(rng.permutation(original), axis=1))
    turns = scrambles.list_turns(repair(damaged))
    return (
        verdict,
        np.array_equal(turns[0], original),
        any(np.array_equal(x, original) for x in turns),
    )


def maps():
    header(
        "Case",
        "Pictures",
        "Restored, up to a symmetry or a shift",
        "And applied",
        "Wrongly `exact`",
    )
    cases = {
        "linear maps": (undo_linear_map, 60),
        "rolled rows": (undo_rolled_rows, 60),
        "rows and columns shuffled": (undo_shuffled_lines, 20),
    }
    photographs()
    for name, (undo, count) in cases.items():
        verdicts, same, right = map(
            np.array, zip(*on_all_cores(undo, range(scaled(count, 1))), strict=True)
        )
        applied = right & np.isin(verdicts, [*APPLIED])
        row(name, len(right), right.sum(), applied.sum(), ((verdicts == "exact") & ~same).sum())


def speed():
    """Time whole processes, and note their peak memory."""
    header("Jigsaw", "Seconds", "MB", "Found")
    with tempfile.TemporaryDirectory() as folder:
        for name in few([SETS[0], SETS[-1]]):
            damaged = shuffle_tiles(read(list_set(name)[0]), 28, rng=np.random.default_rng(0))
            Image.fromarray(damaged).save(path := Path(folder, "a.png"))
            done = scanning(path)
            row(name, f"{done.seconds:.1f}", round(done.megabytes), done.groups)


if __name__ == "__main__":
    run(standard, rotated, occurring, maps, speed)
