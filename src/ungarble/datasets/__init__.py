"""Sources and sinks: any container, to and from named batches of (n, height, width, channels)."""

from ungarble.datasets.buffers import BufferSource
from ungarble.datasets.form import Form, Hints
from ungarble.datasets.opening import Images, open_source
from ungarble.datasets.output import check_output, staged
from ungarble.datasets.source import (
    UNTOUCHED,
    Batch,
    Edit,
    Outcome,
    Skipped,
    Source,
    batches,
    collate,
)

__all__ = [
    "UNTOUCHED",
    "Batch",
    "BufferSource",
    "Edit",
    "Form",
    "Hints",
    "Images",
    "Outcome",
    "Skipped",
    "Source",
    "batches",
    "check_output",
    "collate",
    "open_source",
    "staged",
]
