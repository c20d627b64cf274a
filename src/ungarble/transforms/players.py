"""The command that shows a raw buffer in FFmpeg's player."""

from ungarble._shell import join_command
from ungarble.transforms.pixel_formats import twin
from ungarble.transforms.raw import Raw


def ffplay_command(raw: Raw, path: str) -> str | None:
    """None if FFmpeg lacks the format, or cannot be told of the rest of the reading."""
    form, filters, (height, width, _) = raw.form, [], raw.shape
    if not form.ffmpeg and form.model == "yuv" and (other := twin(form)) and other.ffmpeg:
        form, filters = other, ["swapuv"]
    if not (form.name and form.ffmpeg) or raw.text_mode or raw.tiling or raw.palette:
        return None
    # Padding is shown as more columns and rows, which are then cropped.
    first = raw.planes[0]
    rows = height + sum(raw.gaps[:1]) // first.stride
    columns = first.stride // first.packing.block * first.packing.pixels if raw.padding else width
    padded = Raw.of(form, rows, columns)
    places = [[(plane.start, plane.stride) for plane in each.planes] for each in (raw, padded)]
    if places[0] != places[1] or padded.frame_bytes != raw.frame_bytes:
        return None
    if (rows, columns) != (height, width):
        filters.append(f"crop={width}:{height}:0:0:exact=1")
    if form.model == "yuv":
        matrix, extent = raw.colours.split()
        filters.append(f"scale=in_color_matrix={matrix}:in_range={extent},format=rgb24")
    words = [
        "ffplay",
        "-f",
        "rawvideo",
        "-pixel_format",
        form.name,
        "-video_size",
        f"{columns}x{rows}",
    ]
    words += ["-skip_initial_bytes", str(raw.header)] * bool(raw.header)
    words += ["-vf", ",".join(filters)] * bool(filters)
    return join_command(
        [*words, "-i", f"file:{path}" if ":" in path and "://" not in path else path]
    )
