"""A raw buffer on the page. Its controls are the hints of `scan`."""

import itertools
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ungarble._core import Array, InputError
from ungarble._shell import join_command
from ungarble.datasets import Hints, batches
from ungarble.diagnosis.buffers.clues import Clues
from ungarble.diagnosis.buffers.indexed import find_palette
from ungarble.diagnosis.buffers.stated import make_raw
from ungarble.diagnosis.findings.results import Findings
from ungarble.diagnosis.scan import scan
from ungarble.transforms import SYMMETRIES, Raw, Transform
from ungarble.transforms.colour_tables import ColourTable
from ungarble.transforms.false_colours import show_mosaics
from ungarble.transforms.pixel_formats import COMPRESSED, FORMATS, colours, pixel_format
from ungarble.transforms.raw import each_frame, raw_step
from ungarble.transforms.tilings import NAMES
from ungarble.viewer import profiles
from ungarble.viewer.documents import (
    MOST_PIXELS,
    ORIENTATION,
    UPRIGHT,
    Answer,
    Control,
    Document,
    State,
    as_operand,
    choose_suffix,
    list_symmetries,
    read_number,
)

FORMAT_NAMES = [*FORMATS, *COMPRESSED, "pal8", "pal4"]
COLOURS = [f"{matrix} {extent}" for matrix in colours.MATRICES for extent in colours.RANGES]
LAYOUT = ("format", "width", "height", "stride", "offset", "tiling", "colours")


@dataclass
class BufferDocument(Document):
    """A buffer, and the transform behind each answer."""

    transforms: list[Transform | None] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._add_answers(self.findings)
        if not self.answers:
            side = max(int(np.sqrt(self.stored.size)), 1)
            self._add(
                "No reading was found, so these are the bytes as grey",
                Raw.of(FORMATS["gray"], side, side),
            )

    @cached_property
    def stored(self) -> Array:
        assert self.findings.source
        return next(batches(self.findings.source, [0])).images

    @cached_property
    def _palette(self) -> ColourTable | None:
        return Clues(self.findings.hints).told_palette or find_palette(self.stored.ravel())

    def _add_answers(self, findings: Findings) -> list[Answer]:
        """Add each repair of a scan, and its rivals. Return the new answers."""
        first = len(self.answers)
        for group in (group for group in findings.groups if group.hypothesis):
            for number, each in enumerate(filter(None, [group.hypothesis, *group.rivals])):
                words = each.transform.describe().removeprefix("the bytes hold ")
                self._add(
                    f"{'Rival' if number else group.repair.capitalize()}: {words}", each.transform
                )
        return self.answers[first:]

    def _add(self, label: str, transform: Transform) -> None:
        raw = raw_step(transform)
        assert raw
        first, (height, width, _) = raw.planes[0], raw.shape
        state = UPRIGHT | {
            "answer": len(self.answers),
            "format": raw.pixel_format or "gray",
            "width": width,
            "height": height,
            "stride": first.stride if raw.padding else None,
            "offset": raw.header,
            "frame": 0,
            "tiling": raw.tiling_name or "linear",
            "colours": raw.colours,
        }
        self.answers.append(Answer(label, state))
        # Hints cannot state every reading, such as one with gaps between its frames.
        self.transforms.append(None if self._is_stated(state, transform) else transform)

    def _is_stated(self, state: State, transform: Transform) -> bool:
        with suppress(InputError):
            raw = self._lay_out(state)
            last = [*each_frame(transform)][-1]
            own = [*each_frame(raw)][(raw_step(transform) or raw).frames - 1 :][:1]
            return isinstance(last, Raw) and own == [
                replace(last, mipmaps=False, planar=raw.planar)
            ]
        return False

    def _lay_out(self, state: State) -> Raw:
        """Return the reading of a state, with all of its frames. Its height may be cut to fit."""
        form, size = pixel_format(str(state.get("format"))), self.stored.size
        width, offset = read_number(state, "width", 1) or 1, read_number(state, "offset", 0) or 0
        hints = Hints(
            offset=offset,
            stride=read_number(state, "stride", 1),
            tiling=str(state.get("tiling") or "linear"),
        )
        if width > MOST_PIXELS:
            raise InputError(f"a picture may have up to {MOST_PIXELS:,} pixels")

        def lay_out(height: int) -> Raw:
            return make_raw(form, replace(hints, shape=(height, width)), size)

        def fits(height: int) -> bool:
            with suppress(InputError):
                return bool(lay_out(height))
            return False

        most = min(read_number(state, "height", 1) or size, MOST_PIXELS // width)
        height = (
            most if fits(most) else bisect_left(range(1, most), True, key=lambda n: not fits(n))
        )
        raw = lay_out(max(height, 1))  # which says why, if not even one row fits
        if form.model == "yuv":
            colours.conversion(form, str(state.get("colours")))
            raw = replace(raw, colours=state["colours"])
        return (
            raw.with_palette(self._palette)
            if form.name.startswith("pal") and self._palette
            else raw
        )

    def _get_unstated(self, state: State) -> Transform | None:
        """Return the transform of a state's answer, if it is unchanged and no hints state it."""
        number = read_number(state, "answer", 0) or 0
        if number >= len(self.answers):
            raise InputError(f"there is no answer {number}")
        unchanged = all(state.get(name) == self.answers[number].state[name] for name in LAYOUT)
        return self.transforms[number] if unchanged else None

    def _find_whole(self, state: State) -> tuple[Transform, Raw]:
        whole = self._get_unstated(state) or self._lay_out(state)
        raw = raw_step(whole)
        assert raw
        return whole, raw

    def make_fault(self, state: State) -> Transform:
        whole, raw = self._find_whole(state)
        if (number := read_number(state, "frame", 0) or 0) >= raw.frames:
            raise InputError(f"with this size the last frame is {raw.frames - 1:,}")
        return next(itertools.islice(each_frame(whole), number, None))

    def list_controls(self, state: State) -> list[Control]:
        raw = None
        with suppress(InputError):
            _, raw = self._find_whole(state)
        height, stride = (raw.shape[0], raw.planes[0].stride) if raw else (None, None)
        controls = [
            Control(
                "format",
                "Format",
                "choice",
                [*dict.fromkeys([*FORMAT_NAMES, str(state.get("format"))])],
                lockable=True,
            ),
            Control("width", "Width", lockable=True, plotted=True),
            Control("height", "Height", lockable=True, automatic=height),
            Control("stride", "Stride in bytes", lockable=True, automatic=stride),
            Control("offset", "Offset in bytes", lockable=True, plotted=True),
            Control("frame", f"Frame (0 to {raw.frames - 1:,})" if raw else "Frame"),
            Control("tiling", "Tiling", "text", ("linear", *NAMES), lockable=True),
        ]
        if raw and raw.form.model == "yuv":
            controls.append(Control("colours", "Matrix and range", "choice", COLOURS))
        return controls + ORIENTATION

    def show(self, state: State) -> Array:
        """Give a sensor's mosaic its colours."""
        fault = self.make_fault(state)
        if not (isinstance(fault, Raw) and fault.form.mosaic):
            return self.repair(state)
        picture = show_mosaics(fault.undo(self.stored), fault.form.mosaic)
        for name in list_symmetries(state):
            picture = SYMMETRIES[name].apply(picture)
        return picture[0]

    def choose_suffix(self, transform: Transform) -> str:
        raw = raw_step(transform)
        assert raw
        return choose_suffix(
            np.dtype(np.uint8 if raw.palette else raw.dtype).newbyteorder("="), raw.shape[2]
        )

    def write_commands(self, state: State) -> dict[str, str]:
        """State the reading by hints, where they can."""
        raw = self.make_fault(state)
        if self._get_unstated(state) or not isinstance(raw, Raw):
            return super().write_commands(state)
        name = raw.pixel_format + (
            f":{raw.colours.replace(' ', ':')}" if raw.form.model == "yuv" else ""
        )
        hints: dict[str, Any] = {
            "pixel_format": name,
            "shape": "{}x{}".format(*raw.shape),
            "offset": raw.header,
        }
        hints |= {
            "stride": state.get("stride"),
            "frames": 1,
            "tiling": raw.tiling and state["tiling"],
        }
        hints["palette"] = raw.palette and self.findings.hints.palette
        hints = {key: value for key, value in hints.items() if value not in (None, "")}
        words = [
            word for key, value in hints.items() for word in (f"--{key.replace('_', '-')}", value)
        ]
        if orientation := "+".join(list_symmetries(state)):
            words += ["--orient", f"raw-1={orientation}"]
            hints["orient"] = {"raw-1": orientation}
        out = self.name_output(self.choose_suffix(raw))
        command = ["ungarble", "repair", as_operand(self.address), "-o", as_operand(out), *words]
        keywords = ", ".join(f"{key}={value!r}" for key, value in hints.items())
        call = f"(picture,) = ungarble.repair({self.address!r}, {keywords})"
        return {"shell": join_command(command), "python": f"import ungarble\n{call}"}

    def measure_code(self, state: State, name: str) -> tuple[Array, Array]:
        raw, data = raw_step(self.make_fault(state)), self.stored.ravel()
        assert raw
        return (
            profiles.measure_widths(data, raw)
            if name == "width"
            else profiles.measure_offsets(data, raw)
        )

    def search(self, state: State, locked: Sequence[str]) -> list[Answer]:
        """Run the scan with the locked controls as hints. A width alone is given as its stride."""
        _, raw = self._find_whole(state)
        values: dict[str, Any] = {
            "pixel_format": raw.pixel_format,
            "offset": raw.header,
            "tiling": state.get("tiling"),
        }
        hints = {
            key: value for key, value in values.items() if key.removeprefix("pixel_") in locked
        }
        if {"width", "height"} <= set(locked):
            hints["shape"] = raw.shape[:2]
        if "stride" in locked or ("width" in locked and "height" not in locked):
            hints["stride"] = raw.planes[0].stride
        found = self._add_answers(
            scan(self.path, raw=True, palette=self.findings.hints.palette, **hints)
        )
        sides = [name for name in ("width", "height") if name in locked]
        if not (
            agreeing := [
                x for x in found if all(x.state[k] == state[k] for k in sides if state.get(k))
            ]
        ):
            raise InputError("no reading agrees with the locked controls: unlock one, or change it")
        return agreeing
