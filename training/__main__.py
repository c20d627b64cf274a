"""Train, calibrate and export the models. A stage whose inputs have not changed is skipped."""

import argparse
import multiprocessing
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from training import checkpoints, command, corpus, inputs, records, tiny
from training.inputs import BUNDLED
from training.sampling import Sampler
from training.stages import STAGES, Stage, current_versions


def run_stage(stage: Stage, output: Path) -> None:
    """Run a stage if it is due. Its models reach `output` only once all of them are complete."""
    started, read = time.perf_counter(), inputs.digest_inputs(stage)
    checksum = inputs.digest_stage(stage, read)
    if output == BUNDLED and inputs.read_record().get(stage.name) == checksum:
        print(f"{stage.name}: up to date", flush=True)
        return
    work = corpus.find_cache() / f"{stage.name} in progress"
    with TemporaryDirectory() as folder, checkpoints.keeping(work, read):
        stage.run(Sampler(*stage.roles), Path(folder))
        for model in stage.models:
            records.write_record(Path(folder, f"{model}.onnx"), current_versions(model))
        for path in Path(folder).iterdir():
            shutil.copyfile(path, output / path.name)
    if output == BUNDLED:
        inputs.record_stage(stage, checksum)
    print(f"{stage.name}: {(time.perf_counter() - started) / 60:.1f} minutes", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="FOLDER",
        help="with --tiny, keep the models in this new folder instead of discarding them",
    )
    options = command.parse(parser, [stage.run for stage in STAGES])
    if options.keep and not options.tiny:
        parser.error("--keep goes with --tiny: a full run replaces the bundled models")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists: a tiny run never writes over anything")
    with tiny.mode(options.tiny):
        output = options.keep or tiny.scratch() or BUNDLED
        output.mkdir(parents=True, exist_ok=True)
        for stage in (stage for stage in STAGES if stage.run in options.parts):
            # Each has a process of its own: forking is not safe once torch has started its threads.
            context = multiprocessing.get_context("fork")
            process = context.Process(target=run_stage, args=(stage, output))
            process.start()
            process.join()
            if process.exitcode:
                raise SystemExit(f"the stage {stage.name} failed")


if __name__ == "__main__":
    main()
