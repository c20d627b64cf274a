"""Textures, screens and pictures inside larger files are read with no hints, or as hints state."""

import io

import astc_encoder as astc
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw
from skimage import data as samples

import ungarble
from tests import textures
from tests.buffers import no_pictures
from tests.textures import TILERS, interleave, make_texture
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import FORMATS

PICTURE = samples.astronaut()[::2, ::2][:128].copy()
COFFEE = samples.coffee()[::2, ::2][:160, :224].copy()
HEADER = np.random.default_rng(0).bytes(128)


def read(buffer, **hints):
    """Return a buffer's entry in the JSON and its picture, which its script must give too."""
    findings = ungarble.scan(buffer, vision=False, **hints)
    (group,), (picture,) = findings.groups, ungarble.repair(buffer, findings)
    assert group.repair not in ("suspected", "none")
    exec(group.script, module := {})
    assert "ungarble" not in group.script
    assert np.array_equal(module["repair"](np.frombuffer(buffer, "u1")), picture)
    return findings.as_json()["groups"][0], picture


def measure_error(picture, original):
    return np.abs(picture[..., :3].astype(int) - original).mean()


@pytest.mark.parametrize(
    ("name", "tiling", "header", "mipmaps"),
    [
        ("bc1", "linear", b"", False),
        ("bc1", "xbox360", b"", False),
        ("bc3", "switch", HEADER, False),
        ("bc7", "morton", b"", True),
        ("etc1", "linear", HEADER, True),
        ("etc2_rgba", "linear", b"", False),
    ],
    ids=lambda value: len(value) if isinstance(value, bytes) else None,
)
def test_compressed_blocks_give_their_largest_level(name, tiling, header, mipmaps):
    buffer, _ = make_texture(PICTURE, name, TILERS[tiling], header=header, mipmaps=mipmaps)
    entry, picture = read(buffer)
    assert (entry["pixel_format"], entry["shape"], entry["offset"]) == (
        name,
        [128, 256],
        len(header),
    )
    assert (entry["tiling"] or "linear").startswith(tiling)
    assert entry["repair"] == "estimated"
    assert measure_error(picture, PICTURE) < 6


@pytest.mark.parametrize(("side", "error"), [(4, 3), (6, 6), (8, 9)])
def test_astc_is_read_with_its_footprint(side, error):
    original = PICTURE[:120, :240]
    image = astc.ASTCImage(astc.ASTCType.U8, 240, 120, data=textures.add_alpha(original).tobytes())
    context = astc.ASTCContext(astc.ASTCConfig(astc.ASTCProfile.LDR, side, side, quality=60))
    entry, picture = read(context.compress(image, astc.ASTCSwizzle()))
    assert entry["pixel_format"] == f"astc_{side}x{side}"
    assert measure_error(picture, original) < error


@pytest.mark.parametrize(
    ("name", "pattern"), [("rgba", "xxyyy"), ("rgb24", "yxxyyxy"), ("bc1", "xyyxy")]
)
def test_an_interleaving_is_found_and_its_padding_left_out(name, pattern):
    buffer, _ = make_texture(COFFEE[:152], name, lambda grid: interleave(grid, pattern))
    entry, picture = read(buffer)
    assert entry["tiling"] == {"xxyyy": "psp"}.get(pattern, pattern)
    assert measure_error(picture, COFFEE[:152]) <= (6 if name == "bc1" else 0)


def test_morton_order_of_pixels_leaves_open_which_axis_is_which():
    entry, picture = read(make_texture(PICTURE, "rgba", TILERS["morton"])[0])
    assert (entry["tiling"], "transpose" in entry["orientations"]) == ("morton", True)
    assert measure_error(picture, PICTURE) == 0


def make_indices(colours=256):
    indexed, order = (
        Image.fromarray(COFFEE).quantize(colours),
        np.random.default_rng(1).permutation(colours),
    )
    palette = np.uint8(indexed.getpalette()).reshape(-1, 3)[np.argsort(order)]
    return order[np.asarray(indexed)].astype("u1"), palette


@pytest.mark.parametrize("place", ["before", "after"])
def test_a_palette_is_found_in_the_same_file(place):
    indices, palette = make_indices()
    parts = [HEADER[:16], palette.tobytes(), indices.tobytes()]
    parts = (
        parts
        if place == "before"
        else [indices.tobytes(), textures.add_alpha(palette[None]).tobytes()]
    )
    entry, picture = read(b"".join(parts))
    assert (entry["pixel_format"], measure_error(picture, palette[indices])) == ("pal8", 0)


@pytest.mark.parametrize("colours", [256, 16])
def test_a_palette_can_be_given(tmp_path, colours):
    indices, palette = make_indices(colours)
    (tmp_path / "a.pal").write_bytes(palette.tobytes())
    packed = indices if colours > 16 else indices[:, ::2] << 4 | indices[:, 1::2]
    assert (
        measure_error(read(packed.tobytes(), palette=tmp_path / "a.pal")[1], palette[indices]) == 0
    )
    (tmp_path / "b.pal").write_bytes(bytes(5000))
    with pytest.raises(ungarble.InputError, match="is no palette"):
        ungarble.scan(packed.tobytes(), palette=tmp_path / "b.pal")


def test_indices_without_a_palette_come_out_at_their_size():
    indices, _ = make_indices()
    (entry,) = ungarble.scan(indices.tobytes(), vision=False).as_json()["groups"]
    assert entry["shape"] == list(indices.shape)


@pytest.mark.parametrize("name", ["rgb565be", "bgra", "gray"])
def test_a_screen_of_text_is_read(name):
    draw = ImageDraw.Draw(screen := Image.new("RGB", (320, 240), (230, 235, 245)))
    draw.rectangle((0, 0, 320, 24), (30, 60, 140))
    draw.ellipse((220, 120, 300, 200), (220, 70, 40))
    for line in range(9):
        draw.text((8, 32 + 20 * line), f"Sensor {line}: {37 * line**3} units", (20, 20, 20))
    form = FORMATS[name]
    frame = textures.in_terms_of(form, np.asarray(screen), np.random.default_rng(0))
    buffer = (truth := Raw.of(form, 240, 320)).apply(frame[None]).ravel()
    (group,) = ungarble.scan(buffer.tobytes(), vision=False).groups
    assert textures.is_right(group.transform, truth, buffer)


@pytest.mark.parametrize("hints", [{}, {"shape": (160, 224)}, {"offset": 64}])
def test_a_header_and_a_trailer_are_told_apart(hints):
    entry, picture = read(HEADER[:64] + COFFEE.tobytes() + HEADER[64:96], **hints)
    assert (entry["offset"], measure_error(picture, COFFEE)) == (64, 0)


@pytest.mark.parametrize("mark", [b"FRME", b""])
def test_frames_may_each_have_a_header(mark):
    frames = [np.roll(COFFEE, 3 * k, axis=0) for k in range(3)]
    heads = (mark + np.random.default_rng(k).bytes(20 - len(mark)) for k in range(3))
    entry, pictures = read(
        b"".join(x + frame.tobytes() for x, frame in zip(heads, frames, strict=True))
    )
    assert (entry["frames"], np.array_equal(pictures, frames)) == (3, True)


@pytest.mark.slow
def test_pictures_inside_a_larger_file_are_listed_with_their_offsets(tmp_path):
    buffers = [COFFEE.tobytes(), samples.camera()[::2, ::2].tobytes()]
    dump, offsets = textures.make_memory_dump(buffers, 1 << 21, np.random.default_rng(2))
    (path := tmp_path / "dump.bin").write_bytes(dump)
    groups = ungarble.scan(path, out=tmp_path / "found", vision=False).as_json()["groups"]
    assert [(x["offset"], x["shape"]) for x in groups] == [
        (offsets[0], [160, 224]),
        (offsets[1], [256, 256]),
    ]
    ungarble.repair(path, tmp_path / "found", out=tmp_path / "all.tif")
    assert np.array_equal(tifffile.imread(tmp_path / "all.tif", series=0), COFFEE)
    ungarble.repair(
        path, tmp_path / "found", out=tmp_path / "one.png", only="raw-2", accept="raw-2"
    )
    assert Image.open(tmp_path / "one.png").tobytes() == buffers[1]
    with pytest.raises(ungarble.InputError, match="there are 2 pictures"):
        ungarble.repair(path, tmp_path / "found", out=tmp_path / "both.png", accept="raw-2")


@pytest.mark.slow
def test_a_large_file_without_pictures_has_no_reading():
    dump, _ = textures.make_memory_dump([], 1 << 19, np.random.default_rng(3))
    assert [group.repair for group in ungarble.scan(dump, vision=False).groups] == ["none"]


def test_hints_state_a_reading_in_full():
    noise = no_pictures(np.random.default_rng(0))["deflate"][:40_000]
    hints = {"pixel_format": "gray", "shape": (20, 30), "offset": 7, "stride": 32, "frames": 2}
    entry, pictures = read(noise.tobytes(), **hints)
    assert np.array_equal(pictures, noise[7:1287].reshape(2, 20, 32)[..., :30])
    assert (entry["repair"], entry["stride"], entry["tiling"]) == ("exact", 32, None)
    tiled = interleave(noise[:600].reshape(20, 30, 1), "xyyx")
    picture = read(tiled, pixel_format="gray", shape=(20, 30), offset=0, tiling="xyyx")[1]
    assert np.array_equal(picture.ravel(), noise[:600])


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        ({"offset": -1}, "whole number from 0"),
        ({"offset": 10**6}, "lies past the last"),
        ({"tiling": "spiral"}, "is no tiling"),
        ({"tiling": "x0 x0"}, "one address"),
        (
            {"pixel_format": "rgb24", "shape": (8, 8), "offset": 0, "stride": 20},
            "more than the stride",
        ),
        ({"pixel_format": "bc1", "shape": (8000, 8000), "offset": 0}, "the buffer has"),
    ],
)
def test_hints_that_cannot_hold_are_refused(hints, message):
    with pytest.raises(ungarble.InputError, match=message):
        ungarble.scan(COFFEE.tobytes(), vision=False, **hints)


def test_tga_is_repaired_and_dds_is_read(tmp_path):
    (folder := tmp_path / "in").mkdir()
    garbled = np.moveaxis(COFFEE, 2, 0).reshape(COFFEE.shape)
    Image.fromarray(garbled).save(folder / "a.tga", compression="tga_rle", id_section=b"kept")
    Image.fromarray(PICTURE).save(folder / "b.dds")
    result = ungarble.repair(folder, out=tmp_path / "out", vision=False)
    repaired = Image.open(io.BytesIO((tmp_path / "out/a.tga").read_bytes()))
    assert (result.findings.examined, repaired.info["id_section"]) == (2, b"kept")
    assert np.array_equal(repaired, COFFEE)


def test_an_array_in_source_code_has_no_line_for_a_player(tmp_path):
    (path := tmp_path / "a.h").write_text(f"char a[] = {{{str(COFFEE.ravel().tolist())[1:-1]}}};")
    (entry,) = ungarble.scan(path, vision=False).as_json()["groups"]
    assert (entry["shape"], entry["command"]) == ([160, 224], None)
