"""The receipt for a copied folder, by which `--overwrite` knows it for an earlier output.

A copy has the names of its source and no others, so the receipt lies beside it.
"""

import json
from pathlib import Path

from ungarble._saved import Format
from ungarble.datasets.output import files_below

FORMAT = Format("receipt", 1)


def receipt_of(folder: Path) -> Path:
    return Path(f"{folder}.receipt.json")


def write_receipt(folder: Path) -> None:
    record = FORMAT.header | {"files": _stamps(folder)}
    receipt_of(folder).write_text(json.dumps(record, separators=(",", ":")), encoding="utf-8")


def untouched_files(folder: Path) -> list[str]:
    """The files of a folder that are as its receipt lists them."""
    try:
        FORMAT.check(record := json.loads(receipt_of(folder).read_bytes()))
        listed = dict(record["files"])
    except (OSError, ValueError, LookupError, TypeError):
        return []
    return [name for name, stamp in _stamps(folder).items() if listed.get(name) == stamp]


def _stamps(folder: Path) -> dict[str, list[int]]:
    """Each file's size, and the second in which it was last written."""
    stats = ((name, (folder / name).lstat()) for name in files_below(folder))
    return {name: [stat.st_size, int(stat.st_mtime)] for name, stat in stats}
