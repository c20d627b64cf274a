"""Scan a file, and make the document that suits it."""

from pathlib import Path
from typing import Any

from ungarble._core import InputError
from ungarble.datasets import BufferSource, codecs
from ungarble.diagnosis.faults.files import FileDamage
from ungarble.diagnosis.scan import scan
from ungarble.viewer.buffers import BufferDocument
from ungarble.viewer.documents import Document
from ungarble.viewer.pictures import DamagedFileDocument, PictureDocument


def open_document(path: Path, address: str, **hints: Any) -> Document:
    """Open an image file as a picture, and any other file as a raw buffer."""
    if not path.is_file():
        raise InputError(f"{address} {'is no file' if path.exists() else 'does not exist'}")
    if not path.stat().st_size:
        raise InputError(f"{address} is empty")
    with path.open("rb") as file:
        is_image = codecs.is_image(path.name) or codecs.has_signature(file.read(256))
    hints["raw"] = hints.get("raw") or not is_image
    findings = scan(path, **hints)
    if any(isinstance(group.transform, FileDamage) for group in findings.groups):
        return DamagedFileDocument(path, address, findings)
    if unread := [each for each in findings.unread if each.name == findings.names[0]]:
        raise InputError(f"{address}: {unread[0].reason}")
    kind = BufferDocument if isinstance(findings.source, BufferSource) else PictureDocument
    return kind(path, address, findings)
