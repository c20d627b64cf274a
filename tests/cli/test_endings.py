"""A command ends promptly, with a status that means one thing."""

import os
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest

import ungarble
from tests.real import cifar
from ungarble import _threads
from ungarble.execution import cluster


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("scan", "missing"), "missing does not exist"),
        (("repair", "missing"), "--out"),
        (("scan", "a", "--nonsense"), "--nonsense"),
        (("scan", "a", "--method", "guess"), "guess"),
        (("scan",), "Missing argument"),
        (("device", "probe", "wide", "-o", "a"), "HxW"),
        (("gait", "missing.csv"), "missing.csv"),
    ],
)
def test_with_json_an_error_is_json(run, words, cause):
    assert cause in run(*words, "--json", status=2)["error"]


def test_a_crash_does_not_exit_with_1(run, monkeypatch):
    monkeypatch.setattr(ungarble, "scan", lambda *_, **__: 1 / 0, raising=False)
    assert "ZeroDivisionError" in run("scan", "a", "--json", status=2)["error"]


def python(script, **environment):
    """Run a script in a process group of its own, as a terminal would."""
    return subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        text=True,
        env=os.environ | environment,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        timeout=120,  # a failure, and no measure of speed
    )


STUCK = """
import os, signal, sys, time, ungarble, ungarble.cli
def scan(*_, **__):
    try:
        os.killpg(0, signal.SIGINT)
        time.sleep(999)
    except KeyboardInterrupt:
        time.sleep(999)
ungarble.scan, sys.argv[1:] = scan, ["scan", "a"]
ungarble.cli.main()
"""

# A source that is too large for a pipe's buffer, and sends Ctrl-C as a worker starts to read it.
STARTING = """
import os, signal, sys, ungarble, ungarble.cli
from contextlib import closing
from ungarble.execution import workers
class Interrupt:
    def __reduce__(self):
        return os.killpg, (0, signal.SIGINT)
class Source:
    def __reduce__(self):
        return tuple, ([Interrupt(), bytes(1 << 22)],)
def scan(*_, **__):
    workers._worth_processes = lambda source: True
    with closing(workers.Workers(lambda *_: None)) as pool:
        list(pool.map(print, Source(), [range(1)], ""))
ungarble.scan, sys.argv[1:] = scan, ["scan", "a"]
ungarble.cli.main()
"""


@pytest.mark.skipif(os.name != "posix", reason="it signals a process group")
@pytest.mark.parametrize("script", [STUCK, STARTING], ids=["swallowed", "while workers start"])
@pytest.mark.slow
def test_ctrl_c_always_ends_a_job(script):
    ended = python(script)
    assert (ended.returncode, "Traceback" in ended.stderr) == (130, False), ended.stderr


def test_a_port_that_never_answers_is_given_up(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "PATIENCE", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(ungarble.InputError, match="no Dask scheduler answers"):
            ungarble.scan(np.array(cifar()[:2]), scheduler=address)


def test_the_count_of_cores_heeds_a_quota(monkeypatch):
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda count: 1)
    assert _threads.cores.__wrapped__() == 1
