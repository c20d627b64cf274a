"""Decide how an array holds its images. Its shape usually says, and otherwise its samples do."""

from ungarble._core import InputError
from ungarble.datasets import Form, Hints, Stored
from ungarble.datasets.form import readings
from ungarble.diagnosis.readings.planes import choose_stack_or_planes, is_cube
from ungarble.diagnosis.readings.tables import choose_picture_or_table


def find_form(array: Stored, hints: Hints) -> Form:
    """Find the reading of an array that the hints allow and the samples favour.

    If the samples cannot decide, the form's `rival` names the hint for the other reading.
    """
    stored = array.shape
    if len(stored) == 2:
        return choose_picture_or_table(array, hints)
    if hints.axes or hints.shape:
        return _match_hints(stored, hints)
    if not (options := readings(stored)):
        raise InputError(f"cannot tell the channels of an array of shape {stored}: pass --axes")
    if options[0] != "nhw":
        return Form.of(stored, options[0])
    return Form.of(stored, "hwc") if is_cube(array) else choose_stack_or_planes(array)


def _match_hints(stored: tuple[int, ...], hints: Hints) -> Form:
    """Return the likeliest reading of this shape that agrees with the hints."""
    options = [hints.axes] if hints.axes else readings(stored)
    if not hints.axes and options[:1] == ["nhw"]:
        options.append("hwc")  # a cube of many bands
    for axes in options:
        form = Form.of(stored, axes)
        if hints.shape is None or form.shape[: len(hints.shape)] == hints.shape:
            return form
    raise InputError(f"an array of shape {stored} does not hold images of shape {hints.shape}")
