"""Gather the corpus, and then plant, train, calibrate and export each model that is asked for.

python -m training [detector] [decision] [buffers] [appearance] [faces] [vision]
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable
from pathlib import Path

MODELS = Path(__file__).parents[1] / "src" / "ungarble" / "models"
EXAMPLES, EPOCHS = 620_000, 6
SEARCHES, PLANTINGS = 26_000, 7_000
BUFFERS = 1_470
GLANCES, CLOSE_LOOKS = 32_768, 9_216


def detector() -> None:
    from training import detector
    from training.examples import make_examples
    from training.sampling import Sampler

    *_, network = detector.train(make_examples(Sampler("training"), EXAMPLES, seed=1), EPOCHS)
    detector.export(network, MODELS / "detector.onnx")


def decision() -> None:
    """It weighs what the detector says, so it is fitted anew whenever that has changed."""
    from training import decision, membership
    from training.cases import make_cases
    from training.sampling import Sampler

    sampler = Sampler("training", "calibration")
    cases = make_cases(sampler, SEARCHES, seed=2)
    trials = membership.make_trials(sampler, PLANTINGS, seed=3)
    membership.fit(trials, MODELS)
    decision.print_calibration(cases, decision.fit(cases, MODELS))


def buffers() -> None:
    """It prints the weights for `diagnosis/buffers/penalties.py`."""
    from training import buffers
    from training.sampling import Sampler

    rankings = buffers.make_rankings(Sampler("training"), BUFFERS, seed=4)
    weights = buffers.fit(rankings)
    print(weights, f"{buffers.share_right(rankings, weights):.1%} right")


def appearance() -> None:
    from training import appearance
    from training.sampling import Sampler

    appearance.train(Sampler("training", "calibration"), MODELS / "appearance.onnx")


def faces() -> None:
    from training.faces import fitting, network
    from training.sampling import Sampler

    *_, finder = fitting.train(Sampler("training"))
    network.export(finder, MODELS / "faces.onnx")


def vision() -> None:
    from training.sampling import Sampler
    from training.vision import fitting, network
    from training.vision.examples import make_examples
    from ungarble.diagnosis.evidence.vision.loading import Vision, open_vision
    from ungarble.diagnosis.evidence.vision.views import CLOSE, GLANCE

    opened = open_vision(True)
    assert isinstance(opened, Vision)
    assert opened.backbone
    sampler, sizes = Sampler("training", "calibration"), {GLANCE: GLANCES, CLOSE: CLOSE_LOOKS}
    examples = [make_examples(sampler, opened.backbone, *each, seed=5) for each in sizes.items()]
    network.export(fitting.train(examples), MODELS / "vision.onnx")


def main() -> None:
    stages: list[Callable[[], None]] = [detector, decision, buffers, appearance, faces, vision]
    names = [stage.__name__ for stage in stages]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", help=f"of {', '.join(names)}; all if none is named")
    wanted = parser.parse_args().stages or names
    if unknown := set(wanted) - set(names):
        parser.error(f"there is no stage {unknown.pop()!r}")
    for stage in (stage for stage in stages if stage.__name__ in wanted):
        started = time.perf_counter()
        # Each has a process of its own: forking is not safe once torch has started its threads.
        process = multiprocessing.get_context("fork").Process(target=stage)
        process.start()
        process.join()
        if process.exitcode:
            raise SystemExit(f"the stage {stage.__name__} failed")
        print(f"{stage.__name__}: {(time.perf_counter() - started) / 60:.0f} minutes", flush=True)


if __name__ == "__main__":
    main()
