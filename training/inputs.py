"""Tell whether the inputs of a stage have changed since it last ran to its end.

They are its data, the models and features that it uses, the faults that it plants, and its code.
`trained.json` keeps their checksum for each stage whose bundled result is up to date.
"""

import ast
import inspect
import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import skimage.data

from training import corpus, fingerprints
from training.stages import Stage, current_versions
from ungarble.diagnosis.registry import list_signs, registered
from ungarble.transforms import Mismatch

PACKAGE = fingerprints.ROOT / "src" / "ungarble"
BUNDLED, RECORD = PACKAGE / "models", Path(__file__).with_name("trained.json")
PLANTINGS = 12  # of each family, by which a change in what it plants is noticed


def digest_inputs(stage: Stage) -> str:
    """Compute the checksum of all that a stage reads, besides the code of the training."""
    sources = [source.cache.name for source in corpus.gather(*stage.roles)]
    models = [zlib.crc32((BUNDLED / f"{name}.onnx").read_bytes()) for name in stage.needs]
    versions = [current_versions(name) for name in stage.models]
    folders = (PACKAGE / "diagnosis" / name for name in stage.packages)
    code = fingerprints.digest_files(path for x in folders for path in x.rglob("*.py"))
    return fingerprints.digest([sources, models, versions, code, stage.plants and [*_plant_all()]])


def digest_stage(stage: Stage, inputs: str) -> str:
    """Add the code of a stage, and of the modules that it imports, to its inputs' checksum."""
    tree = ast.parse(inspect.getsource(stage.run))
    paths = fingerprints.find_training_code(fingerprints.list_imports(tree))
    return fingerprints.digest([inputs, ast.unparse(tree), fingerprints.digest_files(paths)])


def _plant_all() -> Iterator[object]:
    """Yield checksums of what each family and each sign does to one picture."""
    images = skimage.data.astronaut()[None, 40:136, 160:288].copy()
    for seed in range(PLANTINGS):
        for fault in registered():
            with suppress(Mismatch):
                damaged = fault.plant(images, np.random.default_rng(seed)).damaged
                yield fault.name, fault.commonness, zlib.crc32(damaged.tobytes())
        for sign in list_signs():
            yield sign.name, zlib.crc32(sign.plant(images, np.random.default_rng(seed)).tobytes())


def read_record() -> dict[str, str]:
    """Read the checksum with which each stage last ran to its end."""
    return json.loads(RECORD.read_bytes())


def record_stage(stage: Stage, checksum: str) -> None:
    """Note that a stage has run to its end."""
    record = read_record() | {stage.name: checksum}
    RECORD.write_text(json.dumps(record, indent=2, sort_keys=True) + "\n", encoding="utf-8")
