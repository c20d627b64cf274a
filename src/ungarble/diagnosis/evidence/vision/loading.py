"""Fetch the backbone, from the Hugging Face hub or from a folder, and put our heads on it."""

import hashlib
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ungarble._core import Array, InputError, PathLike, cause_of, optional
from ungarble.diagnosis.evidence.vision.views import patch_colours, places
from ungarble.models import model

if TYPE_CHECKING:
    from ungarble.diagnosis.evidence.vision.backbone import Backbone

NAME, FILE = "facebook/dinov2-small", "model.safetensors"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"  # the commit on the hub that has our weights
FINGERPRINT = "17406290d806e77b"  # of one of its weights. The heads suit no others
LIBRARIES = ("torch", "huggingface_hub", "safetensors")
SETTING = "UNGARBLE_VISION"
SWITCHES = {"": None, "on": True, "1": True, "off": False, "0": False}
BATCH = 16

DOWNLOADING = f"Downloading {NAME} (88 MB, once) to see turns and colours. --no-vision skips it."
NOT_INSTALLED = "install the vision extra"
TURNED_OFF = "turn vision on"
NOT_FETCHED = f"go online to download {NAME}, or name its folder with --backbone"


class Prediction(NamedTuple):
    """What the heads make of one view. The first three are log probabilities."""

    turn: Array
    colour: Array
    kind: Array
    gist: Array  # of length 1, and near that of another view of the same scene


class Vision:
    """The backbone for one scan. Importing PyTorch takes seconds, so that waits for a need."""

    def __init__(self, file: Path | None = None) -> None:
        """Without a file, the weights are the hub's."""
        self._file = file
        self.name: str | None = None  # until it has seen a picture

    def __reduce__(self) -> tuple[type["Vision"], tuple[Path | None]]:
        """Leave the weights out, since a worker of a cluster loads them for itself."""
        return Vision, (self._file,)

    @cached_property
    def backbone(self) -> "Backbone | None":
        """None if the weights cannot be fetched."""
        for library in LIBRARIES:
            optional(library, "vision", "the backbone")
        return _loaded(file) if (file := self._file or _from_hub()) else None

    def predict(self, views: Sequence[Array]) -> Iterator[Prediction]:
        """Run the backbone and the heads on views, which are squares of one size."""
        assert self.backbone
        for start in range(0, len(views), BATCH):
            self.name = NAME
            batch = np.array(views[start : start + BATCH])
            colours = patch_colours(batch)
            inputs = {
                "tokens": self.backbone.tokens(batch),
                "places": places(colours.shape[1]),
                "colours": colours / np.float32(255) - 0.5,
            }
            yield from map(Prediction, *model("vision").run(None, inputs))


@dataclass(frozen=True)
class Blind:
    """There is no backbone to ask."""

    remedy: str  # what the user can do about it
    name: None = None


def open_vision(choice: bool | PathLike | None) -> Vision | Blind:
    """`choice` is a folder, or whether to use the hub's copy. None leaves that to SETTING.

    A backbone that was asked for is loaded at once, so that a failure comes before the scan.
    """
    if choice is None:
        choice = SWITCHES.get((said := os.getenv(SETTING, "")).lower(), said)
    if choice is False:
        return Blind(TURNED_OFF)
    if choice is None:
        return Vision() if all(map(find_spec, LIBRARIES)) else Blind(NOT_INSTALLED)
    file = None if choice is True else (Path(choice).expanduser() / FILE).absolute()
    if file and not file.is_file():
        raise InputError(f"there is no {FILE} in {choice}: it must be a folder that holds {NAME}")
    if not (vision := Vision(file)).backbone:
        raise InputError(f"the backbone is not here: {NOT_FETCHED}")
    return vision


def _from_hub() -> Path | None:
    """Return the pinned weights. Once they are in the hub's cache, the network is not asked."""
    import huggingface_hub as hub

    if isinstance(cached := hub.try_to_load_from_cache(NAME, FILE, revision=REVISION), str):
        return Path(cached)
    # The cache may hold the same weights under another commit of the main branch.
    if isinstance(cached := hub.try_to_load_from_cache(NAME, FILE), str):
        with suppress(InputError):
            _loaded(Path(cached))
            return Path(cached)
    if hub.is_offline_mode():
        return None
    try:
        # This fails at once, where a download waits.
        hub.get_hf_file_metadata(hub.hf_hub_url(NAME, FILE, revision=REVISION))
        logging.getLogger("ungarble").warning(DOWNLOADING)
        return Path(hub.hf_hub_download(NAME, FILE, revision=REVISION))
    except Exception:  # the errors of the network are those of whichever client the hub uses
        return None


@cache
def _loaded(file: Path) -> "Backbone":
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    from ungarble.diagnosis.evidence.vision.backbone import Backbone

    try:
        weights = load_file(file)
    except (OSError, SafetensorError) as error:
        raise InputError(f"{file} cannot be read: {cause_of(error)}") from error
    sample = weights.get("encoder.layer.8.mlp.fc2.weight")
    data = b"" if sample is None else sample.float().numpy().tobytes()
    if not hashlib.sha256(data).hexdigest().startswith(FINGERPRINT):
        raise InputError(f"{file} does not hold the weights of {NAME}, which the heads were fit to")
    return Backbone(weights)
