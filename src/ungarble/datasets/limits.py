"""How large an input may claim to be. Past these limits it is refused before it is unpacked."""

from ungarble._core import InputError

MOST_PIXELS = 1 << 28  # in one image: 16,384 squared
MOST_SAMPLES = 4 * MOST_PIXELS
MOST_FRAMES = 1 << 22  # of one video or volume: 38 hours at 30 a second
MOST_FILE_BYTES = 1 << 31  # of one image file, which is read whole
FREE_BYTES = 1 << 31  # that any container may unpack to
MOST_RATIO = 200  # of unpacked to packed size, beyond that


def check_pixels(height: int, width: int, channels: int = 1) -> None:
    if height * width > MOST_PIXELS:
        raise InputError(f"{height}x{width} is over the limit of {MOST_PIXELS:,} pixels")
    if height * width * channels > MOST_SAMPLES:
        limit = f"{MOST_SAMPLES:,} samples"
        raise InputError(f"{height}x{width}x{channels} is over the limit of {limit}")


def check_frames(count: int) -> None:
    if count > MOST_FRAMES:
        raise InputError(f"it has more frames than the limit of {MOST_FRAMES:,}")


def check_file_size(size: int) -> None:
    if size > MOST_FILE_BYTES:
        raise InputError(f"{size:,} bytes are over the limit of {MOST_FILE_BYTES:,} for one file")


def check_unpacked(size: int, packed: int) -> None:
    if size > max(FREE_BYTES, MOST_RATIO * packed):
        raise InputError(
            f"its {packed:,} bytes unpack to {size:,} or more, which is over the limit of "
            f"{FREE_BYTES:,} and of {MOST_RATIO} times its size: if you trust it, unpack it first"
        )
