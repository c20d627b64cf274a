"""Sources and sinks: any container, to and from named batches of (n, height, width, channels)."""

from ungarble.datasets.buffers import BufferSource
from ungarble.datasets.form import Form, Hints
from ungarble.datasets.opening import Images, as_given, local_paths, open_source
from ungarble.datasets.origin import Origin
from ungarble.datasets.output import Output, claim
from ungarble.datasets.source import (
    UNTOUCHED,
    Batch,
    Block,
    Edit,
    Outcome,
    Skipped,
    Source,
    batches,
    chunked,
    readable,
)
from ungarble.datasets.stacks import Stored

__all__ = [
    "UNTOUCHED",
    "Batch",
    "Block",
    "BufferSource",
    "Edit",
    "Form",
    "Hints",
    "Images",
    "Origin",
    "Outcome",
    "Output",
    "Skipped",
    "Source",
    "Stored",
    "as_given",
    "batches",
    "chunked",
    "claim",
    "local_paths",
    "open_source",
    "readable",
]
