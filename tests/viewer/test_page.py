"""A person corrects a reading with real clicks and keys, and the copied command agrees."""

import io
import json
import shlex

import numpy as np
import pytest
from PIL import Image
from skimage import data as samples
from typer.testing import CliRunner

import ungarble
from tests.textures import TILERS, make_texture
from ungarble.cli import app
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import FORMATS

PICTURE = samples.coffee()[::2, ::2][:128, :256].copy()


def wait(tab):
    tab.wait_for_selector("body[data-drawn]")


def open_page(tab, serve, path, data, **hints):
    path.write_bytes(data)
    address, stop = serve(path, **hints)
    tab.goto(address)
    wait(tab)
    return stop


def read_shown(tab):
    """Return the pixels that the browser has decoded."""
    wait(tab)
    width, values = tab.evaluate(
        """() => {
            const { naturalWidth: width, naturalHeight: height } = picture;
            const context = new OffscreenCanvas(width, height).getContext("2d");
            context.drawImage(picture, 0, 0);
            return [width, context.getImageData(0, 0, width, height).data.join()];
        }"""
    )
    return np.array(values.split(","), np.uint8).reshape(-1, width, 4)[..., :3]


def copy(tab, number):
    tab.locator("button.copy").nth(number).click()
    return tab.evaluate("navigator.clipboard.readText()")


def check_commands(tab):
    """Run the copied command and the copied Python. Both must give the picture that is shown."""
    shown, (_, *words) = read_shown(tab), shlex.split(copy(tab, 0))
    result = CliRunner().invoke(app, words)
    assert result.exit_code == 0, result.output
    assert np.array_equal(Image.open(words[words.index("-o") + 1]).convert("RGB"), shown)
    exec(copy(tab, 1), module := {})
    assert np.array_equal(np.atleast_3d(module["picture"])[..., :3], shown)
    return shown


def test_nv21_that_was_read_as_nv12_is_corrected(tab, serve, tmp_path):
    data = Raw.of(FORMATS["nv21"], 128, 256).apply(PICTURE[None]).tobytes()
    open_page(tab, serve, tmp_path / "it's <b>.yuv", data, pixel_format="nv12")
    assert tab.inner_text("#files") == "it's <b>.yuv"
    assert np.abs(read_shown(tab).astype(int) - PICTURE).mean() > 20
    tab.select_option("#value-format", "nv21")
    tab.select_option("#value-colours", "bt601 limited")
    assert np.abs(check_commands(tab).astype(int) - PICTURE).mean() < 4


def test_a_wrong_header_length_is_corrected_with_keys(tab, serve, tmp_path):
    hints = {"pixel_format": "rgb24", "shape": (128, 256), "offset": 40}
    open_page(tab, serve, tmp_path / "a.bin", bytes(58) + PICTURE.tobytes(), **hints)
    tab.click("#stage")
    for key in ("Shift+ArrowDown", "ArrowDown", "ArrowDown"):
        tab.keyboard.press(key)
    assert np.array_equal(check_commands(tab), PICTURE)


def test_a_wrong_width_is_corrected_by_a_click_on_the_plot(tab, serve, tmp_path):
    hints = {"pixel_format": "rgb24", "shape": (100, 300), "offset": 0}
    picture = samples.astronaut()[::2, ::2][:128]  # the grain of the other one is slanted
    open_page(tab, serve, tmp_path / "a.bin", picture.tobytes(), **hints)
    plot = tab.wait_for_selector("#plot-width[data-range]")
    first, span = map(float, plot.get_attribute("data-range").split())
    plot.click(position={"x": (262 - first) / span * plot.bounding_box()["width"], "y": 10})
    wait(tab)
    assert tab.input_value("#value-width") == "256"
    tab.fill("#value-height", "")
    assert np.array_equal(check_commands(tab), picture)


def test_a_wrong_tiling_is_corrected(tab, serve, tmp_path):
    hints = {"pixel_format": "rgba", "shape": (128, 256), "offset": 0, "tiling": "morton"}
    data, _ = make_texture(PICTURE, "rgba", TILERS["psp"])
    open_page(tab, serve, tmp_path / "a.bin", data, **hints)
    tab.fill("#value-tiling", "psp")
    assert np.array_equal(check_commands(tab), PICTURE)


def test_the_search_takes_locked_controls_as_hints(tab, serve, tmp_path):
    hints = {"pixel_format": "bgr24", "shape": (50, 77), "offset": 0}
    open_page(tab, serve, tmp_path / "a.bin", PICTURE.tobytes(), **hints)
    tab.check("#lock-format")
    tab.click("#search")
    tab.wait_for_function("() => document.getElementById('value-width')?.value === '256'")
    assert np.array_equal(check_commands(tab), PICTURE[..., ::-1])


def test_the_saved_transform_and_picture_are_those_shown(tab, serve, tmp_path):
    open_page(tab, serve, tmp_path / "a.bin", PICTURE.tobytes(), pixel_format="rgb24")
    tab.select_option("#value-turn", index=1)
    shown = check_commands(tab)
    assert not np.array_equal(shown, PICTURE)
    for kind, name in (("samples", "saved.png"), ("transform", "saved.npz")):
        with tab.expect_download() as download:
            tab.click(f"[data-save={kind}]")
        download.value.save_as(tmp_path / name)
    assert np.array_equal(Image.open(tmp_path / "saved.png"), shown)
    (folder := tmp_path / "dumps").mkdir()
    (folder / "b.bin").write_bytes(PICTURE.tobytes())
    assert np.array_equal(ungarble.apply(tmp_path / "saved.npz", folder, undo=True)[0], shown)


def test_a_picture_starts_repaired_and_its_parameters_can_be_changed(tab, serve, tmp_path):
    Image.fromarray(np.roll(PICTURE, 90, axis=1)).save(file := io.BytesIO(), "PNG")
    open_page(tab, serve, tmp_path / "a.png", file.getvalue())
    assert np.array_equal(check_commands(tab), PICTURE)
    tab.locator("#controls input[type=number]").first.press("ArrowUp")
    assert not np.array_equal(check_commands(tab), PICTURE)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [("a.bin", b"", "a.bin is empty"), ("b.png", b"no picture at all", "b.png")],
)
def test_a_dropped_file_that_cannot_be_shown_gets_a_message(
    tab, serve, tmp_path, name, data, message
):
    open_page(tab, serve, tmp_path / "a.bin", PICTURE.tobytes(), pixel_format="rgb24")
    tab.set_input_files("#more", {"name": name, "mimeType": "x/y", "buffer": data})
    assert message in tab.wait_for_selector("#message.failed").inner_text()


def test_a_huge_file_is_refused_before_it_is_sent(tab, serve, tmp_path):
    open_page(tab, serve, tmp_path / "a.bin", PICTURE.tobytes(), pixel_format="rgb24")
    with (tmp_path / "huge.bin").open("wb") as file:
        file.truncate(1 << 29)
    tab.set_input_files("#more", tmp_path / "huge.bin")
    assert "over 256 MiB" in tab.wait_for_selector("#message.failed").inner_text()


def test_bytes_that_are_no_picture_are_shown_as_grey(tab, serve, tmp_path):
    open_page(tab, serve, tmp_path / "a.txt", json.dumps([*range(3000)]).encode())
    assert "No reading was found" in tab.inner_text("#answers")


def test_a_stopped_server_gets_a_message(tab, serve, tmp_path):
    open_page(tab, serve, tmp_path / "a.bin", PICTURE.tobytes(), pixel_format="rgb24")()
    tab.fill("#value-width", "100")
    assert "The server has stopped" in tab.wait_for_selector("#message.failed").inner_text()
