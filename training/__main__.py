"""Train, calibrate and export the models, each with the versions of its features."""

import argparse
import multiprocessing
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from training import command, features, records, tiny
from training.tiny import scaled

BUNDLED = Path(__file__).resolve().parents[1] / "src" / "ungarble" / "models"
EXAMPLES, EPOCHS = 620_000, 6
SEARCHES, PLANTINGS = 28_000, 5_400
SCANS = 1_200
BUFFERS = 1_470
COARSE_EXAMPLES, CLOSE_EXAMPLES = 32_768, 9_216

Stage = Callable[[Path], None]
"""A stage writes its models into the folder that it is given."""


def detector(folder: Path) -> None:
    from training import detector
    from training.examples import make_examples
    from training.sampling import Sampler

    examples = make_examples(Sampler("training"), scaled(EXAMPLES, 40), seed=1)
    *_, network = detector.train(examples, scaled(EPOCHS, 1))
    detector.export(network, folder / "detector.onnx")


def decision(folder: Path) -> None:
    """Fit the decision. It weighs the bundled detector's outputs, so it follows a new detector."""
    from training import decision, membership
    from training.cases import make_cases
    from training.sampling import Sampler

    sampler = Sampler("training", "calibration")
    cases = make_cases(sampler, scaled(SEARCHES, 40), seed=2)
    trials = membership.make_trials(sampler, scaled(PLANTINGS, 12), seed=3)
    membership.fit(trials, folder)
    decision.print_calibration(cases, decision.fit(cases, folder))


def calibration(folder: Path) -> None:
    """Fit the confidence to whole scans. It comes last, since a scan uses every other model."""
    from training import calibration
    from training.sampling import Sampler
    from training.scans import run_scans

    outcomes = run_scans(Sampler("calibration"), scaled(SCANS, 12), seed=6)
    calibration.fit(outcomes, folder / "calibration.json")


def buffers(folder: Path) -> None:
    """Print the weights, and their record, for `diagnosis/buffers/penalties.py`."""
    from training import buffers
    from training.sampling import Sampler

    rankings = buffers.make_rankings(Sampler("training"), scaled(BUFFERS, 2), seed=4)
    weights = buffers.fit(rankings)
    print(f"WEIGHTS = {weights}\nFITTED_ON = {current_versions('buffers')}")
    print(f"{buffers.share_right(rankings, weights):.1%} right")


def appearance(folder: Path) -> None:
    from training import appearance
    from training.sampling import Sampler

    appearance.train(Sampler("training", "calibration"), folder / "appearance.onnx")


def faces(folder: Path) -> None:
    from training.faces import fitting, network
    from training.sampling import Sampler

    *_, finder = fitting.train(Sampler("training"))
    network.export(finder, folder / "faces.onnx")


def vision(folder: Path) -> None:
    from training.sampling import Sampler
    from training.vision import fitting, network
    from training.vision.examples import make_examples
    from ungarble.diagnosis.evidence.vision.loading import Vision, open_vision
    from ungarble.diagnosis.evidence.vision.views import CLOSE, COARSE

    opened = open_vision(True)
    assert isinstance(opened, Vision)
    assert opened.backbone
    sampler = Sampler("training", "calibration")
    sizes = {COARSE: scaled(COARSE_EXAMPLES, 32), CLOSE: scaled(CLOSE_EXAMPLES, 16)}
    examples = [make_examples(sampler, opened.backbone, *each, seed=5) for each in sizes.items()]
    network.export(fitting.train(examples), folder / "vision.onnx")


STAGES: dict[Stage, tuple[str, ...]] = {
    detector: ("detector",),
    decision: ("image", "group", "member"),
    buffers: (),
    appearance: ("appearance",),
    faces: ("faces",),
    vision: ("vision",),
    calibration: (),
}
"""The stages in the order in which they run, and the ONNX models that each one writes."""


def current_versions(model: str) -> records.Versions:
    """Return the versions of a model's features. A full run first records any that changed."""
    if tiny.scratch():
        return {name: features.read_reference(name)[0] for name in records.FEATURES[model]}
    return {name: features.update_reference(name) for name in records.FEATURES[model]}


def run_stage(stage: Stage, output: Path) -> None:
    """Run a stage. Its models reach `output` only once all of them are complete."""
    with TemporaryDirectory() as folder:
        stage(Path(folder))
        paths = [Path(folder, f"{model}.onnx") for model in STAGES[stage]]
        for path in paths:
            records.write_record(path, current_versions(path.stem))
        for path in Path(folder).iterdir():
            shutil.copyfile(path, output / path.name)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="FOLDER",
        help="with --tiny, keep the models in this new folder instead of discarding them",
    )
    options = command.parse(parser, list(STAGES))
    if options.keep and not options.tiny:
        parser.error("--keep goes with --tiny: a full run replaces the bundled models")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists: a tiny run never writes over anything")
    with tiny.mode(options.tiny):
        output = options.keep or tiny.scratch() or BUNDLED
        output.mkdir(parents=True, exist_ok=True)
        for stage in options.parts:
            started = time.perf_counter()
            # Each has a process of its own: forking is not safe once torch has started its threads.
            context = multiprocessing.get_context("fork")
            process = context.Process(target=run_stage, args=(stage, output))
            process.start()
            process.join()
            if process.exitcode:
                raise SystemExit(f"the stage {stage.__name__} failed")
            minutes = (time.perf_counter() - started) / 60
            print(f"{stage.__name__}: {minutes:.1f} minutes", flush=True)


if __name__ == "__main__":
    main()
