"""Arrays in source code and hex dumps give the bytes that they stand for."""

import numpy as np
import pytest
from skimage import data as samples

import ungarble
from ungarble.datasets.byte_listings import read_listing

DATA = bytes(range(200, 232)) + bytes(64) + b"abcdef0123"
LINES = [DATA[k : k + 16] for k in range(0, len(DATA), 16)]
NUMBERS = ", ".join(f"0x{byte:02X}" for byte in DATA)
WORDS = ",".join(map(hex, np.frombuffer(DATA, "<u2")))


def show(line):
    return "".join(chr(byte) if 32 <= byte < 127 else "." for byte in line)


def squeeze(rows):
    """Put an asterisk for the repeated lines of zeros, and the length at the end."""
    return "\n".join([*rows[:3], "*", *rows[6:], f"{len(DATA):08x}"])


TEXTS = {
    "C": f"#define W 8 // 1, 2\nconst int n[] = {{1, 2}};\n"
    f"static const uint8_t a[106] PROGMEM = {{\n{NUMBERS}, /* 9, */\n}};",
    "words": f"const unsigned short image[] = {{{WORDS}}};",
    "rows": f"uint8_t a[2][53] = {{{{{str([*DATA[:53]])[1:-1]}}}, {{{str([*DATA[53:]])[1:-1]}}}}};",
    "signed": f"int8_t a[] = {{{str(np.frombuffer(DATA, 'i1').tolist())[1:-1]}}};",
    "binary": "byte a[] = {" + ", ".join(f"B{byte:08b}" for byte in DATA) + "};",
    "a list": f"# 5, 6\nimage = bytearray({list(DATA)})",
    "literals": "image = \\\n" + " \\\n".join(map(repr, LINES)),
    "bare": "\n".join(line.hex() for line in LINES),
    "xxd": "\n".join(f"{16 * k:08x}: {x.hex(' ', -2):39}  {show(x)}" for k, x in enumerate(LINES)),
    "hexdump -C": squeeze(
        [
            f"{16 * k:08x}  {x[:8].hex(' ')}  {x[8:].hex(' '):23}  |{show(x)}|"
            for k, x in enumerate(LINES)
        ]
    ),
    "hexdump": squeeze(
        [
            f"{16 * k:07x} " + np.frombuffer(x, "<u2").byteswap().tobytes().hex(" ", 2)
            for k, x in enumerate(LINES)
        ]
    ),
}


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize(
    ("encoding", "end"),
    [("utf-8", "\r"), ("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")],
)
def test_a_listing_gives_its_bytes(name, encoding, end):
    assert read_listing(TEXTS[name].replace("\n", end).encode(encoding)) == DATA


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("int main() { return 0; }", "no hex dump"),
        ("float a[] = {" + "0.5, " * 40 + "};", "no hex dump"),
        ("long a[] = {" + "0x1FFFFFFFF, " * 40 + "};", "over 32 bits"),
        ("00000000: 0102\n00000010: 0304\n00000020: 0506", "does not reach"),
    ],
)
def test_other_text_is_refused(text, message):
    with pytest.raises(ungarble.InputError, match=message):
        read_listing(text.encode())


def test_a_header_file_becomes_a_picture(tmp_path):
    picture = samples.coffee()[::4, ::4]
    (path := tmp_path / "logo.h").write_text(
        f"uint8_t logo[] = {{{str(picture.ravel().tolist())[1:-1]}}};"
    )
    assert np.array_equal(ungarble.repair(path, vision=False)[0], picture)
