"""The output appears whole or not at all, whatever happens to the process that writes it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ungarble
from tests.datasets.containers import CONTAINERS
from tests.files import snapshot
from tests.real import cifar

resource = pytest.importorskip("resource")

# The command, with a signal sent to itself when half of the images have been written.
INTERRUPTED = """
import os, signal, sys, ungarble.cli, ungarble.datasets.codecs as codecs
number, encode, calls = int(sys.argv.pop(1)), codecs.rewrite, iter(range(99))
def encoding(*given, **options):
    if next(calls) == 20:
        os.kill(os.getpid(), number)
    return encode(*given, **options)
codecs.rewrite = encoding
signal.signal(signal.SIGINT, signal.default_int_handler)  # which a background job lacks
ungarble.cli.main()
"""


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 143)]
)
@pytest.mark.slow
def test_a_signal_midway_leaves_the_old_output(run, number, status):
    CONTAINERS["tree"][0](Path("in"), cifar()[:40])
    run("apply", "flip", "in", "-o", "out")
    old, words = snapshot("out"), ("apply", "bgr", "in", "-o", "out", "--overwrite")
    command = [sys.executable, "-c", INTERRUPTED, str(int(number)), *words]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, "Traceback" in ended.stderr) == (status, False)
    assert snapshot("out") == old
    run(*words)
    assert sorted(path.name for path in Path().iterdir()) == ["in", "out", "out.receipt.json"]


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_full_disk_gets_one_message_and_leaves_nothing(run, name):
    CONTAINERS[name][0](Path(name), cifar()[:12])
    run("apply", "flip", name, "-o", f"first-{name}")
    before, limits = snapshot("."), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        message = run("apply", "flip", name, "-o", f"second-{name}", status=2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert ("File too large" in message, message.count("\n")) == (True, 1)
    assert snapshot(".") == before


# A job that signals its whole process group as it writes, once it has unpacked its source.
SIGNALLED = """
import os, sys, time, ungarble, ungarble.cli, ungarble.datasets.writing as writing
def save_copy(source, target, edit):
    target.write_bytes(b"half")
    assert os.listdir(os.environ["TMPDIR"])
    os.killpg(0, {number})
    while True:
        try:
            time.sleep(999)
        except {swallowed}:
            pass
writing.save_copy, sys.argv[1:] = save_copy, ["apply", "flip", "in.nii.gz", "-o", "größe.nii.gz"]
{call}
"""
COMMAND, LIBRARY = "ungarble.cli.main()", "ungarble.apply('flip', 'in.nii.gz', out='größe.nii.gz')"


def run_alone(script, folder):
    """Run a script in a process group of its own, until nothing that it started holds its pipes."""
    (folder / "temporary").mkdir()
    return subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        text=True,
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder / "temporary")},
        start_new_session=True,
        timeout=120,  # a failure, and no measure of speed
    )


@pytest.mark.parametrize(
    ("call", "number", "swallowed", "status"),
    [
        (COMMAND, 15, "Exception", 143),
        (COMMAND, 15, "BaseException", 143),
        (COMMAND, 9, "()", -9),
        (LIBRARY, 15, "()", -15),
    ],
)
@pytest.mark.slow
def test_a_signal_leaves_no_temporary_file(tmp_path, call, number, swallowed, status):
    nibabel = pytest.importorskip("nibabel")
    nibabel.save(nibabel.Nifti1Image(cifar()[:20, ..., 0].T, np.eye(4)), tmp_path / "in.nii.gz")
    ended = run_alone(SIGNALLED.format(call=call, number=number, swallowed=swallowed), tmp_path)
    assert (ended.returncode, ended.stderr) == (status, "")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["in.nii.gz", "temporary"]


# The command, with SIGTERM sent to it alone by a worker process that has a temporary file.
WORKING = """
import io, os, signal, sys, time, ungarble, ungarble.cli
from contextlib import closing
from ungarble.datasets.local import LocalFile
from ungarble.execution import workers
main = os.getpid()
def step(source, chunk):
    if os.getpid() != main:
        assert (file := LocalFile(io.BytesIO)).path.exists()
        os.kill(main, signal.SIGTERM)
        time.sleep(999)
    time.sleep(0.1)
def scan(*_, **__):
    workers._worth_processes = lambda source: True
    with closing(workers.Workers(lambda *_: None)) as pool:
        list(pool.map(step, (), [range(1)] * 999, ""))
ungarble.scan, sys.argv[1:] = scan, ["scan", "a"]
ungarble.cli.main()
"""


@pytest.mark.slow
def test_sigterm_ends_the_workers_and_removes_their_files(tmp_path):
    ended = run_alone(WORKING, tmp_path)
    assert (ended.returncode, "Traceback" in ended.stderr) == (143, False), ended.stderr
    assert not list((tmp_path / "temporary").iterdir())


def test_a_library_call_leaves_signals_to_its_host(tmp_path):
    before = [signal.getsignal(number) for number in signal.valid_signals()]

    def progress(*_):
        assert [signal.getsignal(number) for number in signal.valid_signals()] == before

    CONTAINERS["set.tar.gz"][0](tmp_path / "in.tar.gz", cifar()[:4])
    result = ungarble.apply("flip", tmp_path / "in.tar.gz", out=tmp_path / "out", progress=progress)
    assert result.changed == 4
