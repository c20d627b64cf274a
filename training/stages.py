"""The stages of the training, with what each reads and writes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from training import features, records, tiny
from training.data.manifest import Role
from training.sampling import Sampler
from training.tiny import scaled

SEARCH = ("faults", "views", "search")  # the packages of `diagnosis` that propose repairs


@dataclass(frozen=True)
class Stage:
    """One step of the training.

    Attributes:
        run: Draws from a sampler, and writes its files into a folder.
        roles: Those of the sources that the sampler holds.
        models: The ONNX models that it writes.
        needs: The models of earlier stages that it runs.
        plants: Whether it plants the faults of the registry.
        packages: Those of `diagnosis` whose code decides what it learns, besides its features.
    """

    run: Callable[[Sampler, Path], None]
    roles: tuple[Role, ...]
    models: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    plants: bool = False
    packages: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.run.__name__


def current_versions(model: str) -> records.Versions:
    """Return the versions of a model's features. A full run first records any that changed."""
    if tiny.scratch():
        return {name: features.read_reference(name)[0] for name in records.FEATURES[model]}
    return {name: features.update_reference(name) for name in records.FEATURES[model]}


def detector(sampler: Sampler, folder: Path) -> None:
    from training import detector
    from training.examples import make_examples

    examples = make_examples(sampler, scaled(620_000, 40), seed=1)
    detector.export(detector.train(examples, epochs=scaled(6, 1)), folder / "detector.onnx")


def damage_map(sampler: Sampler, folder: Path) -> None:
    from training.damage_map import fitting, network
    from training.damage_map.examples import make_examples

    jobs = make_examples(sampler, draws=scaled(230_000, 40), seed=7)
    trained = fitting.train(jobs, rounds=scaled(16, 2), size=scaled(320_000, 32))
    network.export(trained, jobs[0], folder / "map.onnx")


def membership(sampler: Sampler, folder: Path) -> None:
    from training import membership

    membership.fit(membership.make_trials(sampler, scaled(5_400, 12), seed=3), folder)


def decision(sampler: Sampler, folder: Path) -> None:
    from training import decision
    from training.cases import make_cases

    cases = make_cases(sampler, scaled(28_000, 40), seed=2)
    decision.print_calibration(cases, decision.fit(cases, folder))


def codecs(sampler: Sampler, folder: Path) -> None:
    from training import codecs

    codecs.fit(codecs.make_examples(sampler, scaled(2_400, 16), seed=8), folder / "codec.onnx")


def joins(sampler: Sampler, folder: Path) -> None:
    from training import joins

    joins.export(joins.train(sampler, scaled(20, 1), scaled(1000, 30)), folder / "joins.onnx")


def rolled_lines(sampler: Sampler, folder: Path) -> None:
    """Print the weights, and their record, for `alignment.py` of the rolled lines."""
    from training import rolled_lines

    weights = rolled_lines.fit(sampler, scaled(2_000, 3))
    print(f"WEIGHTS = {weights}\nFITTED_ON = {current_versions('rolled_lines')}")


def buffers(sampler: Sampler, folder: Path) -> None:
    """Print the weights, and their record, for `trust.py` and `penalties.py` of the buffers."""
    from training import buffers

    rankings, verdicts = buffers.make_examples(sampler, scaled(1_024, 10), seed=4)
    print(f"WEIGHTS = {buffers.fit_trust(verdicts)}")
    weights = buffers.fit(rankings)
    print(f"WEIGHTS = {weights}\nFITTED_ON = {current_versions('buffers')}")
    print(f"{buffers.share_right(rankings, weights):.1%} right")


def appearance(sampler: Sampler, folder: Path) -> None:
    from training import appearance

    appearance.train(sampler, folder / "appearance.onnx")


def faces(sampler: Sampler, folder: Path) -> None:
    from training.faces import fitting, network

    network.export(fitting.train(sampler), folder / "faces.onnx")


def vision(sampler: Sampler, folder: Path) -> None:
    from training.vision import fitting, network
    from training.vision.examples import make_examples
    from ungarble.diagnosis.evidence.vision.loading import Vision, open_vision
    from ungarble.diagnosis.evidence.vision.views import CLOSE, COARSE

    opened = open_vision(True)
    assert isinstance(opened, Vision)
    assert opened.backbone
    sizes = {COARSE: scaled(32_768, 32), CLOSE: scaled(9_216, 16)}
    examples = [make_examples(sampler, opened.backbone, *each, seed=5) for each in sizes.items()]
    network.export(fitting.train(examples), folder / "vision.onnx")


def calibration(sampler: Sampler, folder: Path) -> None:
    """Fit the confidence to whole scans."""
    from training import calibration
    from training.scans import run_scans

    calibration.fit(run_scans(sampler, scaled(1_200, 12), seed=6), folder / "calibration.json")


_FIRST: tuple[Role, ...] = ("training",)
_BOTH: tuple[Role, ...] = ("training", "calibration")
_SCAN = ("detector", "map", "appearance", "joins", "image", "group", "member")

STAGES = (
    Stage(detector, _FIRST, ("detector",), plants=True),
    Stage(damage_map, _FIRST, ("map",), ("detector",), plants=True),
    Stage(appearance, _BOTH, ("appearance",)),
    Stage(joins, _FIRST, ("joins",)),
    Stage(rolled_lines, _FIRST),
    Stage(decision, _BOTH, ("image", "group"), _SCAN[:4], plants=True, packages=SEARCH),
    Stage(membership, _BOTH, ("member",), _SCAN[:5], plants=True, packages=("faults",)),
    Stage(codecs, _FIRST, ("codec",)),
    Stage(buffers, _FIRST, needs=("detector", "map", "codec"), packages=("buffers",)),
    Stage(faces, _FIRST, ("faces",)),
    Stage(vision, _BOTH, ("vision",)),
    Stage(calibration, ("calibration",), (), _SCAN, True, (*SEARCH, "steps", "runs", "axes")),
)
"""In the order in which they run."""
