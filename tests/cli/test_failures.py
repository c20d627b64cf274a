"""What went wrong, or was never examined, does not pass for success."""

import errno

import numpy as np
import pytest

import ungarble
from tests.files import write_folder
from tests.real import cifar
from ungarble import report
from ungarble.datasets.codecs import png


def test_check_fails_where_nothing_could_be_examined():
    with pytest.raises(AssertionError, match="Image 0 could not be examined"):
        ungarble.check(iter(np.zeros((3, 32, 32, 3), "u1")))


def test_a_failure_of_the_machine_while_encoding_ends_the_job(run, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.EIO, "Input/output error")

    write_folder(tmp_path / "in", cifar()[:20] ^ 0x80)
    monkeypatch.setattr(png, "rewrite", fail)
    run("repair", "in", "-o", "out", status=2)
    assert not (tmp_path / "out").exists()


def test_a_page_replaces_neither_a_reference_nor_a_problem(tmp_path):
    clean = write_folder(tmp_path / "clean", cifar()[:2])
    (problem := tmp_path / "a.lp").write_text("Maximize\n x\nSubject To\n c: x <= 2\nEnd")
    results = ungarble.scan(cifar()[2:4], reference=clean), ungarble.optimize.solve(problem)
    for result, path in zip(results, (clean / "0.png", problem), strict=True):
        with pytest.raises(ungarble.InputError, match="the input"):
            report.write(result, path)
