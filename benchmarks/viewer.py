"""The time in which the page of `ungarble view` is redrawn, in Chromium."""

import shutil
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.common import header, row, run
from benchmarks.corpus import photographs
from tests.textures import resize
from training.tiny import few, scaled
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import FORMATS
from ungarble.viewer.opening import open_document
from ungarble.viewer.server import open_server

CHANGE = """async (value) => {
    const [input, start] = [document.getElementById("value-offset"), performance.now()];
    const drawn = new Promise((done) => new MutationObserver(
        () => "drawn" in document.body.dataset && done()
    ).observe(document.body, { attributes: true }));
    Object.assign(input, { value }).dispatchEvent(new Event("input"));
    await drawn;
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""


def time_decoding(raw, buffer):
    start = time.perf_counter()
    raw.undo(buffer)
    return 1000 * (time.perf_counter() - start)


def time_redraws(tab, path, **hints):
    """Return the milliseconds from each change of the offset to the browser's next frame."""
    with open_server([open_document(path, str(path), **hints)]) as (address, server, listener):
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            tab.goto(address)
            tab.wait_for_selector("#plot-offset[data-range]")
            return [tab.evaluate(CHANGE, 12 * k) for k in range(1, scaled(16, 2))]
        finally:
            server.should_exit = True
            thread.join()


def redraw():
    """Print medians for one frame of 1080p. The limit is three decodings and 50 ms."""
    if not (chromium := shutil.which("chromium")):
        return print("There is no chromium on the PATH.")
    size = scaled((1080, 1920), (72, 128))
    frame = resize(photographs()[0], *size)
    header("Format", "Decoding", "Redrawing", "Share of the limit")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        for name in few(["nv12", "yuyv422", "rgb565le", "rgb24"]):
            buffer = (raw := Raw.of(FORMATS[name], *size)).apply(frame[None])
            (path := Path(folder, f"{name}.bin")).write_bytes(buffer.tobytes() + bytes(200))
            drawn = np.median(time_redraws(tab, path, pixel_format=name, shape=size, offset=0))
            decoded = np.median([time_decoding(raw, buffer) for _ in range(9)])
            row(name, f"{decoded:.0f} ms", f"{drawn:.0f} ms", f"{drawn / (3 * decoded + 50):.2f}")


if __name__ == "__main__":
    run(redraw)
