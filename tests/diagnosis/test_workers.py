"""Findings do not depend on who did the work."""

import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest

import ungarble
from tests.files import write_folder
from tests.planted import patches, scramble
from tests.real import cifar
from ungarble import _threads
from ungarble.datasets import files, parts
from ungarble.execution import cluster, workers

# A scheduler, or given its address, a worker. It ends if it ever turns to another host.
NODE = """
import asyncio, os, sys
def guard(event, given):
    if event in ("socket.bind", "socket.connect") and given[1][0] != "127.0.0.1":
        os._exit(1)
sys.addaudithook(guard)
import distributed
async def serve(*scheduler):
    local = {"host": "127.0.0.1", "port": 0, "dashboard_address": "127.0.0.1:0"}
    kind = distributed.Worker if scheduler else distributed.Scheduler
    async with kind(*scheduler, dashboard=False, **local) as node:
        print(node.address, flush=True)
        await node.finished()
asyncio.run(serve(*sys.argv[1:]))
"""


def described(findings):
    groups = [(g.as_json(), g.indices.tolist(), g.digests.tolist()) for g in findings.groups]
    return groups, findings.scores.tolist(), findings.skipped


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """A folder of many chunks, and its findings."""
    folder, patch = tmp_path_factory.mktemp("images"), pytest.MonkeyPatch()
    patch.setattr(files, "MOST_FILES", 8)
    images = cifar()[:200, 4:28, 4:28].copy()
    images[::4], images[1::4] = scramble(images[::4], 0), [*map(patches, images[1::4])]
    (write_folder(folder, images) / "broken.png").touch()
    findings = ungarble.scan(folder)
    assert [group.count for group in findings.groups] == [50, 50]
    yield folder, described(findings)
    patch.undo()


@pytest.mark.parametrize(("cores", "processes"), [(1, False), (3, True)])
@pytest.mark.slow
def test_any_number_of_cores_finds_the_same(case, monkeypatch, cores, processes):
    for module in (_threads, workers):
        monkeypatch.setattr(module, "cores", lambda: cores)
    monkeypatch.setattr(_threads, "WORTH_THREADS", 0)
    monkeypatch.setattr(workers, "WORTH_PROCESSES", 0 if processes else np.inf)
    assert described(ungarble.scan(case[0])) == case[1]


@pytest.mark.slow
def test_a_cluster_finds_the_same_even_if_a_worker_is_killed(case, tmp_path):
    pytest.importorskip("distributed")
    with ExitStack() as stack:

        def start(*words):
            command = [sys.executable, "-c", NODE, *words]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        address = start().stdout.readline().strip()
        pair = [start(address) for _ in range(2)]
        assert all(each.stdout.readline().startswith("tcp://127.0.0.1:") for each in pair)
        assert described(ungarble.scan(case[0], scheduler=address)) == case[1]

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(parts, "LARGEST", 100)
            steps, local = set(), described(ungarble.scan(case[0]))
            told = {"progress": lambda step, *_: steps.add(step), "scheduler": address}
            assert described(ungarble.scan(case[0], **told)) == local
            assert "Scanning" in steps
            assert not any("Scoring" in step for step in steps)

        def progress(step, done, total):
            if step == "Scoring" and done > total / 3:
                pair[0].kill()

        assert described(ungarble.scan(case[0], scheduler=address, progress=progress)) == case[1]
        assert [each.poll() for each in pair] == [-9, None]


def test_a_scheduler_that_does_not_answer_gets_one_message(run, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "PATIENCE", 0.2)
    np.save("in.npy", cifar()[:2])
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        message = run("scan", "in.npy", "--scheduler", address, status=2)
    assert "no Dask scheduler answers" in message


KILLED = """
import os, sys, ungarble, ungarble.execution.workers as workers
workers.WORTH_PROCESSES, workers.cores = 0, lambda: 2
ungarble.scan(sys.argv[1], progress=lambda step, done, total: done and os.kill(os.getpid(), 9))
"""


@pytest.mark.slow
def test_the_workers_of_a_killed_scan_end_too(tmp_path):
    """They hold its output open, so this call returns only when they are gone."""
    command = [sys.executable, "-c", KILLED, write_folder(tmp_path, cifar()[:9])]
    assert subprocess.run(command, capture_output=True, timeout=100).returncode == -9
