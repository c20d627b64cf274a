"""The broken keyboard and real cameras, beside the article's methods."""

import numpy as np
import torch
from PIL import Image
from scipy import stats

from benchmarks.common import header, row, run, stopwatch
from tests import libraries
from training.data import load, locate
from training.tiny import few, scaled
from ungarble import devices
from ungarble._core import silent
from ungarble.datasets.collections import collect
from ungarble.demo.keyboard import letters
from ungarble.devices.keyboard import Key, make_task, measures, padded, pillow_bicubic, play
from ungarble.recognition.glyphs import train_classifier

ZONE = np.s_[14:28, 14:28]
KEYS = {
    "Pillow bicubic": {},
    "The same, fractional angles": {"whole_angles": False},
    "The same, 5 pairs": {"pairs": 5},
    "OpenCV bilinear": {"kernel": "opencv-bilinear"},
}


def task(seed, kernel="pillow-bicubic", **options):
    images, labels = load("glyphs"), load("glyphs", "labels")
    glyphs = {str(name): images[labels == k] for k, name in enumerate(load("glyphs", "classes"))}
    return make_task(
        glyphs,
        load("glyphs_other"),
        rng=seed,
        rotate=lambda x, a: libraries.rotate(x, a, kernel),
        **scaled({}, {"pairs": 5, "suspects": 8, "passwords": 2}) | options,
    )


def keyboard():
    header(
        "Keys",
        "Worst angle error",
        "Pattern error in the zone",
        "Revealed pixels exact",
        "Mean MSE",
        "Suspects",
        "Characters",
        "Majorities",
        "Whole texts",
    )
    for seed, (name, options) in enumerate(few(KEYS.items())):
        result = play(made := task(seed, **options))
        measured = measures(made, result)
        errors = np.concatenate(
            [
                np.abs(d.pattern.offsets[..., 0] - padded(made.keys[d.name].pattern[None])[0])[
                    ZONE
                ][~d.pattern.unknown[ZONE][..., 0]]
                for d in result.devices
            ]
        )
        row(
            name,
            f"{max(abs(d.angle - made.keys[d.name].angle) for d in result.devices):.3f}",
            f"{errors.mean():.3f}",
            f"{(errors == 0).mean():.1%}",
            f"{np.mean([d.residual_mse for d in result.devices]):.4f}",
            *(f"{measured[key]:.1%}" for key in ("suspects", "characters", "majorities", "texts")),
        )


def dark_pixel_correlation(image, key):
    zone = key.rotate(
        padded(np.pad(np.full((1, 14, 14), 255, "u1"), ((0, 0), (7, 7), (7, 7))))[0], key.angle
    )
    speckle, dark = key.type(np.zeros((1, 28, 28), "u1"))[0], (zone > 127) & (image < 45)
    return (
        np.corrcoef(image[dark], speckle[dark])[0, 1] if dark.sum() > 5 and image[dark].std() else 0
    )


def rejection():
    """Three ways to tell suspects apart. The article's two are given the true keys."""
    made, rng = task(0, passwords=1), np.random.default_rng(0)
    typed = {name: key.type(made.spare[name][:500])[..., None] for name, key in made.keys.items()}
    printed = [letters(c, 15, rng) for c in few("CDGHJKLMNPQRSTUVWXYZabdefghmnrt3569")]
    other = [
        Key.random((28, 28), rng.uniform(-30, 30), pillow_bicubic, rng).type(x) for x in printed
    ]
    network = train_classifier(
        typed | {"other": np.concatenate(other)[..., None]}, scaled(8, 1), silent
    )
    chances = network.log_chances(made.suspects[..., None])
    correlations = np.array(
        [[dark_pixel_correlation(x, k) for k in made.keys.values()] for x in made.suspects]
    )
    guessed = correlations[np.arange(len(chances)), chances[:, :-1].argmax(axis=1)]
    verdicts = {
        "A thirteenth class": chances.argmax(axis=1) < len(typed),
        "Dark-pixel correlation": (guessed >= 0.22) | (correlations.max(axis=1) >= 0.35),
        "Likelihood of the fingerprint": [o.device is not None for o in play(made).suspects.images],
    }
    header("Method", "Suspects right")
    for name, genuine in verdicts.items():
        row(name, f"{np.mean(genuine == made.genuine):.1%}")
    print(f"\nThe network names {network.accuracy:.1%} of held-out glyphs.")


def articles_fit(before, after):
    def misfit(angle):
        return np.abs([pillow_bicubic(x, angle) * 1.0 for x in before[:15]] - after[:15]).mean()

    angle = min(range(-30, 31), key=misfit)
    impulses = padded(np.eye(784, dtype="f4").reshape(784, 28, 28))
    matrix = torch.tensor(
        np.array([Image.fromarray(x).rotate(angle, 3) for x in impulses])
    ).flatten(1)
    x, y = (
        torch.tensor(each, dtype=torch.float32).flatten(1)
        for each in (before[:, 7:35, 7:35], after)
    )
    noise = torch.zeros(784, requires_grad=True)
    optimiser = torch.optim.Adam([noise], 0.5)
    for _ in few(range(800)):
        optimiser.zero_grad()
        (((x + noise).clamp(0, 255) @ matrix).clamp(0, 255) - y).square().sum().backward()
        optimiser.step()
        noise.data.clamp_(-25, 25)


def speed():
    torch.set_num_threads(1)  # fitting uses one core
    pairs, times = list(task(0, passwords=1).pairs.values()), {}
    for name, method in (("device fit", devices.fit), ("Search and 800 Adam steps", articles_fit)):
        method(*pairs[0])
        with stopwatch() as seconds:
            for pair in pairs:
                method(*pair)
        times[name] = seconds()
    header("Method", "Seconds for 12 keys", "Times ours")
    for name, taken in times.items():
        row(name, f"{taken:.1f}", f"{taken / times['device fit']:.1f}")


def cameras():
    header("Crop", "AUC", "Best score is the true camera", "Named at 0.001", "Named wrongly")
    flat, asked = (collect(locate("cameras") / part) for part in ("reference", "questioned"))
    for side in scaled((512, 256, 128), [128]):
        crop = np.s_[256 - side // 2 : 256 + side // 2, 256 - side // 2 : 256 + side // 2]
        known = [
            devices.Device(
                name, devices.fingerprint([flat.images[i][crop] for i in rows])[0].transform
            )
            for name, rows in flat.by_label().items()
        ]
        origins = devices.attribute([x[crop] for x in asked.images], known).images
        scores = np.array([list(origin.scores.values()) for origin in origins])
        true = np.array([[name.startswith(f"{d.name}/") for d in known] for name in asked.names])
        auc = stats.mannwhitneyu(scores[true], scores[~true]).statistic / true.sum() / (~true).sum()
        right = scores.argmax(axis=1) == true.argmax(axis=1)
        named = np.array([origin.device is not None for origin in origins])
        row(side, f"{auc:.3f}", f"{right.sum()}/{len(right)}", named.sum(), (named & ~right).sum())


if __name__ == "__main__":
    run(keyboard, rejection, speed, cameras)
