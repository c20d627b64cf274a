"""How well, and how fast, shared pixel permutations are found and undone."""

import resource

import numba
import numpy as np

import ungarble
from benchmarks.common import drawn, header, row, run, stopwatch
from tests.planted import placed, scramble
from tests.real import grey
from training.data import load, read_photographs
from training.tiny import few, scaled
from ungarble.diagnosis.faults.permutation.recovery import recover
from ungarble.diagnosis.faults.permutation.spectral import spectral_grid


def trial(pool, sizes, clean, seed, damage=scramble):
    """Scramble groups of these sizes among clean images, then scan and repair the mixture."""
    original = drawn(pool, sum(sizes) + clean, seed)
    truth = drawn(np.repeat(np.arange(-1, len(sizes)), [clean, *sizes]), len(original), seed + 99)
    damaged = original.copy()
    for group in range(len(sizes)):
        damaged[truth == group] = damage(original[truth == group], (seed, group))
    with stopwatch() as seconds:
        findings = ungarble.scan(damaged)
    repaired, labels = ungarble.repair(damaged, findings), findings.labels
    varying = np.atleast_3d(original.std(axis=0, dtype="f4")).mean(axis=2) > 10
    shares, grouped, false_claims = [], 0, 0
    for group in range(len(sizes)):
        label = int(np.median(labels[truth == group]))
        mine = (truth == group) & (labels == label)
        shares.append(placed(repaired[mine], original[mine], clean > 0, varying))
        if label >= 0:
            grouped += mine.sum()
            sure = findings.groups[label].repair in ("exact", "up-to-symmetry")
            false_claims += sure and placed(repaired[mine], original[mine]) < 1
    return {
        "placed": min(shares),
        "groups": len(findings.groups) == len(sizes),
        "missed": sum(sizes) - grouped,
        "changed": (repaired != original)[truth < 0].any(axis=tuple(range(1, pool.ndim))).sum(),
        "false": false_claims,
        "seconds": seconds(),
    }


def report(name, pool, sizes, clean=0, draws=3, **options):
    pool = scaled(pool, pool[:, 8:20, 8:20])
    sizes, clean, draws = scaled(
        (sizes, clean, draws), ([min(len(pool) // 2, 30)], min(clean, 3), 1)
    )
    trials = [trial(pool, sizes, clean, seed, **options) for seed in range(draws)]
    each = {key: np.array([t[key] for t in trials]) for key in trials[0]}
    row(
        name,
        f"{(each['placed'] == 1).sum()}/{draws}",
        f"{np.median(each['placed']):.2%} ({each['placed'].min():.2%})",
        f"{each['groups'].sum()}/{draws}",
        each["missed"].max(),
        each["changed"].sum(),
        each["false"].sum(),
        f"{np.median(each['seconds']):.1f}",
    )


def _header():
    header(
        *("Case", "All placed", "Placed: median (worst)", "Count right", "Most missed"),
        *("Clean changed", "Wrongly sure", "Seconds"),
    )


def scramble_samples(images, seed):
    return scramble(images.reshape(len(images), -1, 1), seed).reshape(images.shape)


def cifar():
    _header()
    colour = load("cifar10")
    pool = grey(colour)
    report("1,000 of 2,000 grey CIFAR", pool, [1000], 1000, draws=10)
    for count in few([100, 50, 20]):
        report(f"{count} with no clean ones", pool, [count], draws=10)
    for groups, size in few([(2, 100), (5, 100), (20, 100), (20, 40)]):
        report(f"{groups} permutations of {size}, 1,000 clean", pool, [size] * groups, 1000)
    report("100 among 8,000", pool, [100], 7900)
    report("1,000 of 2,000 in colour", colour, [1000], 1000)
    report("The same, channels shuffled in", colour, [1000], 1000, damage=scramble_samples)


def others():
    _header()
    report("300 photographs of 64x64", load("photos64"), [300])
    report("300 of 48x60", load("photos64")[:, 8:56, 2:62], [300])
    for size in few([(224, 224), (196, 256)]):
        report(
            f"300 of {size[0]}x{size[1]}", np.stack(list(read_photographs(size))), [300], draws=2
        )
    for name, half in (("fashion", 3000), ("mnist", 3000), ("medical64", 1000), ("faces_orl", 200)):
        report(f"{name}, {half:,} and {half:,} clean", load(name), [half], half)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


@numba.njit
def auction(costs):
    """Bertsekas's auction, with the article's schedule for the bidding increment."""
    size, span = len(costs), costs.max() - costs.min()
    prices, won, increment = np.zeros(size), np.zeros(size, np.int64), span / 4
    while True:
        owners, waiting = np.full(size, -1), list(range(size))
        while waiting:
            bidder = waiting.pop()
            cheapest, runner_up, item = np.inf, np.inf, 0
            for offer in range(size):
                outlay = costs[bidder, offer] + prices[offer]
                if outlay < cheapest:
                    cheapest, runner_up, item = outlay, cheapest, offer
                elif outlay < runner_up:
                    runner_up = outlay
            if owners[item] >= 0:
                waiting.append(owners[item])
            owners[item], won[bidder] = bidder, item
            prices[item] += runner_up - cheapest + increment
        if increment <= span / (4 * size**2):
            return won
        increment /= 4


def speed():
    """Recovery alone, on the article's case, with both methods compiled beforehand."""
    side = scaled(32, 10)
    scrambled, clean = np.split(drawn(grey(load("cifar10")), 2000, 0)[:, :side, :side, None], 2)
    damaged = scramble(scrambled, 0)
    methods = {
        "growth": lambda: recover(damaged, lambda: clean).places,
        "spectral, with SciPy's assignment": lambda: spectral_grid(damaged, clean),
        "spectral, with the article's auction": lambda: spectral_grid(damaged, clean, auction),
    }
    methods["growth"]()
    auction(np.eye(3))
    header("Method", "Pixels placed", "Seconds", "Times growth's")
    times = []
    for name, method in methods.items():
        with stopwatch() as seconds:
            places = method()
        times.append(seconds())
        repaired = damaged.reshape(len(damaged), -1, 1)[:, places]
        pixels = round(side**2 * placed(repaired, scrambled))
        row(name, pixels, f"{times[-1]:.2f}", f"{times[-1] / times[0]:.0f}")


if __name__ == "__main__":
    run(cifar, others, speed)
