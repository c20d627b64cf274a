"""Another package adds a fault and a container, with no change here."""

import json
import os
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from skimage import data as samples

import ungarble

PICTURE = samples.coffee()[::2, ::2][:192, :256]
# If every run were backwards, shuffled bands of the mirrored picture would explain it as well.
DAMAGED = PICTURE[:, [k + 16 * n for n in range(16) for k in (*range(8), *range(15, 7, -1))]]


def with_plugin(folder, *words):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent / "plugin")}
    command = [sys.executable, "-m", "ungarble", *words, "--json"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert not done.stderr
    return json.loads(done.stdout)


@pytest.mark.slow
def test_a_fault_and_a_container_come_by_entry_points(tmp_path):
    files = {"good.png": PICTURE, "bad.png": DAMAGED}
    lines = (f"{name} {imagecodecs.png_encode(x.copy()).hex()}\n" for name, x in files.items())
    (tmp_path / "set.hex").write_text("".join(lines))

    (group,) = with_plugin(tmp_path, "scan", "set.hex", "-o", "found")["groups"]
    assert (group["fault"], group["count"], group["repair"]) == ("backwards", 1, "exact")

    saved = "found/backwards-1.npz"
    with_plugin(tmp_path, "apply", saved, "set.hex", "--undo", "-o", "out.hex")
    last = (tmp_path / "out.hex").read_text().split()[-1]
    assert np.array_equal(imagecodecs.png_decode(bytes.fromhex(last)), PICTURE)

    with pytest.raises(ungarble.InputError, match=r"no installed package defines .*'backwards'"):
        ungarble.load_transform(tmp_path / saved)
