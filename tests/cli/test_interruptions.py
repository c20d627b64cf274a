"""The output appears whole or not at all, whatever happens to the process that writes it."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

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


@pytest.mark.parametrize(("number", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
@pytest.mark.slow
def test_a_signal_midway_leaves_the_old_output(run, number, status):
    CONTAINERS["tree"][0](Path("in"), cifar()[:40])
    run("apply", "flip", "in", "-o", "out")
    old, words = snapshot("out"), ("apply", "bgr", "in", "-o", "out", "--overwrite")
    command = [sys.executable, "-c", INTERRUPTED, str(int(number)), *words]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, "Traceback" in ended.stderr) == (status, False)
    assert snapshot("out") == old
    run(*words)  # which clears away what the killed one left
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
