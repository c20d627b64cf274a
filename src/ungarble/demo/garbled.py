"""The main job: damage real photographs, then scan and repair them knowing nothing of how."""

from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path

import numpy as np
from PIL import Image

from ungarble._core import Array, Progress
from ungarble.datasets import Origin
from ungarble.diagnosis.findings import storage
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.findings.results import Findings
from ungarble.diagnosis.repair import repair
from ungarble.diagnosis.scan import scan
from ungarble.transforms import NAMED, Permutation

SHOWN = 12  # images of each group in the picture


def cifar() -> Array:
    """1,000 images of CIFAR-10 (Krizhevsky, 2009): (1000, 32, 32, 3) uint8."""
    with (resources.files(__package__) / "cifar10.npz").open("rb") as file:
        return np.load(file)["images"]


@dataclass(frozen=True)
class Demo:
    original: Array
    damaged: Array
    findings: Findings
    repaired: Array

    def tally(self) -> dict[str, int]:
        """The repair, checked against the originals that the scan never saw."""

        def equal(images: Array) -> Array:
            return (images == self.original).all(axis=(1, 2, 3))

        hit, exact = ~equal(self.damaged), equal(self.repaired)
        return {
            "damaged": int(hit.sum()),
            "restored": int((hit & exact).sum()),
            "mirrored": int((hit & ~exact & equal(self.repaired[:, :, ::-1])).sum()),
            "clean_changed": int((~hit & ~exact).sum()),
        }

    def strip(self, group: Group, count: int = SHOWN) -> Array:
        """Some of a group's images as they were found, above the same ones repaired."""
        gaps = ((0, 0), (1, 1), (1, 1), (0, 0))
        rows = [images[group.indices[:count]] for images in (self.damaged, self.repaired)]
        return np.vstack([np.hstack(list(np.pad(row, gaps, constant_values=255))) for row in rows])

    def save(self, folder: Path, home: Path) -> None:
        """Fill a new folder, which is to be moved to `home`. The report's command runs there."""
        origin = Origin(str(home / "damaged.npy"), "damaged.npy")
        findings = replace(self.findings, origin=origin, folder=home / "findings")
        folder.mkdir()
        np.save(folder / "damaged.npy", self.damaged)
        np.save(folder / "repaired.npy", self.repaired)
        storage.write_findings(findings, folder / "findings")
        picture = np.vstack([self.strip(g) for g in self.findings.groups if g.count >= SHOWN])
        Image.fromarray(picture.repeat(2, axis=0).repeat(2, axis=1)).save(folder / "repair.png")


def saved_files(folder: Path) -> list[str]:
    """The names that `Demo.save` takes up, if it has written to a folder."""
    found = [f"findings/{name}" for name in storage.saved_files(folder / "findings")]
    return found and [*found, "damaged.npy", "repaired.npy", "repair.png"]


def run(progress: Progress) -> Demo:
    rng = np.random.default_rng(0)
    original = cifar()
    damaged, order = original.copy(), rng.permutation(len(original))
    faults = [Permutation.random((32, 32), rng) for _ in range(2)]
    for fault, victims in zip(
        [*faults, NAMED["chw-as-hwc"]], np.split(order[:400], [200, 350]), strict=True
    ):
        damaged[victims] = fault.apply(original[victims])
    findings = scan(damaged, progress=progress)
    return Demo(original, damaged, findings, np.asarray(repair(damaged, findings)))
