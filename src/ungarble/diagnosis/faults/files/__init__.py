"""Damage to the bytes of a JPEG, PNG or BMP file, as against damage to its samples."""

from ungarble.diagnosis.faults.files.damage import FileDamage

__all__ = ["FileDamage"]
