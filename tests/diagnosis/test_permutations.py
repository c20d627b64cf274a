import numpy as np
import pytest
from einops import rearrange

import ungarble
from tests.planted import morton, placed, scramble, tiles
from tests.real import bundled, cifar, frozen, grey, large
from ungarble.diagnosis.faults.permutation.naming import name_recovery
from ungarble.diagnosis.faults.permutation.recovery import Recovery


def mixed(original, *groups):
    """Scramble each slice of the images with a permutation of its own."""
    damaged = original.copy()
    for seed, group in enumerate(groups):
        damaged[group] = scramble(original[group], seed)
    return frozen(damaged)


def test_half_of_a_set_comes_back_up_to_a_mirror():
    original = grey(cifar())
    damaged = mixed(original, np.s_[::2])
    findings = ungarble.scan(damaged)
    (group,) = findings.groups
    assert (group.fault, group.repair, group.hypothesis.open) == (
        "permutation",
        "up-to-symmetry",
        ("mirror",),
    )
    assert "mirror" in group.summary
    assert group.indices.tolist() == list(range(0, 1000, 2))
    repaired = ungarble.repair(damaged, findings)
    assert placed(repaired[::2], original[::2], mirror_only=True) == 1
    assert (repaired[1::2] == original[1::2]).all()
    assert findings.scores[::2].min() > 1 > findings.scores[1::2].max()


@pytest.mark.parametrize(
    "store",
    [
        lambda x: x,
        lambda x: grey(x).astype("u2") * 250,
        lambda x: (x / 255 - 0.4).astype("f4"),
        lambda x: grey(x).astype(">i4"),
    ],
)
@pytest.mark.slow
def test_no_clean_images_are_needed_whatever_the_type(store):
    original = store(cifar()[:60, 6:26, 4:28])
    repaired = ungarble.repair(scramble(original, 3))
    assert repaired.dtype == original.dtype
    assert placed(repaired, original) == 1


@pytest.mark.slow
def test_five_permutations_are_told_apart():
    groups = [np.s_[k:600:8] for k in range(5)]
    findings = ungarble.scan(mixed(grey(cifar()), *groups))
    found = sorted(group.indices.tolist() for group in findings.groups)
    assert found == [list(range(1000)[group]) for group in groups]


@pytest.mark.slow
def test_channels_may_be_shuffled_in_with_the_pixels():
    damaged = cifar().copy()
    damaged[:500] = scramble(damaged[:500].reshape(500, -1, 1), 0).reshape(500, 32, 32, 3)
    assert placed(ungarble.repair(damaged)[:500], cifar()[:500], mirror_only=True) > 0.99


@pytest.mark.slow
def test_a_shuffle_of_only_some_pixels_is_undone():
    rng, order = np.random.default_rng(0), np.arange(1024)
    moved = rng.choice(1024, 200, replace=False)
    order[moved] = rng.permutation(moved)
    original = grey(cifar()[:400])
    damaged = original.copy()
    damaged[:200] = original[:200].reshape(200, -1)[:, order].reshape(200, 32, 32)
    findings = ungarble.scan(damaged)
    assert [group.repair for group in findings.groups] in (["exact"], ["estimated"])
    wanted = np.where(findings.labels[:, None, None] < 0, damaged, original)
    assert findings.groups[0].count >= 198
    assert (ungarble.repair(damaged, findings) == wanted).all()


@pytest.mark.parametrize("name", ["fashion", "mnist"])
@pytest.mark.slow
def test_a_template_places_a_lattice_within_its_blank_border(name):
    original, clean = np.split(bundled(name), 2)
    damaged = scramble(original, 0)
    findings = ungarble.scan(damaged, reference=clean)
    assert [group.repair for group in findings.groups] == ["estimated"]
    assert "in doubt" in findings.groups[0].summary
    repaired = ungarble.repair(damaged, findings)
    assert placed(repaired, original, mirror_only=True, among=original.std(axis=0) > 10) > 0.93


@pytest.mark.parametrize("count", [14, 16, 18, 20, 24, 30])
@pytest.mark.slow
def test_a_table_with_mistakes_is_never_called_sure(count):
    original = grey(cifar()[10 * count :][:count])
    damaged = scramble(original, count)
    findings = ungarble.scan(damaged)
    right = placed(ungarble.repair(damaged, findings), original) == 1
    assert findings.groups
    assert right or {group.repair for group in findings.groups} <= {
        "estimated",
        "suspected",
        "none",
    }


@pytest.mark.parametrize(
    ("images", "reason"),
    [
        (scramble(grey(cifar()[:1]), 0), "one image"),
        (scramble(grey(cifar()[:6]), 0), "too few"),
        (np.tile(scramble(grey(cifar()[:3]), 0), (40, 1, 1)), "too few"),
        (np.random.default_rng(0).integers(256, size=(200, 32, 32), dtype="u1"), "noise"),
        (
            np.concatenate([scramble(x[None], i) for i, x in enumerate(cifar()[:200])]),
            "each permutation",
        ),
    ],
)
@pytest.mark.slow
def test_hopeless_cases_are_reported_and_left_alone(images, reason):
    findings = ungarble.scan(images)
    assert {group.repair for group in findings.groups} == {"none"}
    assert sum(group.count for group in findings.groups) == len(images)
    assert any(reason in group.summary for group in findings.groups)
    assert (ungarble.repair(images, findings) == images).all()


@pytest.mark.slow
def test_noise_with_a_shared_pattern_is_not_made_into_a_picture():
    rng = np.random.default_rng(0)
    images = rng.normal(size=(32, 32)) * rng.uniform(1, 3, (300, 1, 1)) + rng.normal(
        size=(300, 32, 32)
    )
    assert {group.repair for group in ungarble.scan(images).groups} <= {"none"}


@pytest.mark.slow
def test_the_spectral_method_places_most_pixels_and_admits_the_rest():
    original = grey(cifar()[:, 8:24, 8:24])
    damaged = mixed(original, np.s_[:500])
    findings = ungarble.scan(damaged, method="spectral")
    share = placed(ungarble.repair(damaged, findings)[:500], original[:500], mirror_only=True)
    assert share > 0.8
    assert findings.groups[0].repair == ("up-to-symmetry" if share == 1 else "estimated")


@pytest.mark.parametrize(
    ("damage", "kind"),
    [
        (morton, "layout"),
        (tiles, "tiles"),
        (lambda x: x.ravel()[(3 + 37 * np.arange(1024)) % 1024].reshape(32, 32), "permutation"),
    ],
)
def test_a_table_that_has_a_formula_is_told_by_it(damage, kind):
    cells = np.arange(1024).reshape(32, 32)
    mirrored_table = np.argsort(damage(cells), axis=None).reshape(32, 32)[:, ::-1]
    cause = name_recovery(Recovery(mirrored_table, doubtful=0), (32, 32, 1))
    assert cause.transform.kind == kind
    assert "mirror" not in cause.open
    result = eval(cause.transform.code(), {"x": damage(cells), "np": np, "rearrange": rearrange})
    assert (result == cells).all() or (
        "half-turn" in cause.open and (result[::-1, ::-1] == cells).all()
    )


def test_photographs_of_64_pixels_come_back_whole(data):
    original = large("photos64")[:300, 8:56, 2:62]
    assert placed(ungarble.repair(scramble(original, 0)), original) == 1
