import json
import os

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from tests.real import DATA
from ungarble.cli import app

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests already run on every core
os.environ["UNGARBLE_VISION"] = "off"  # those of the backbone ask for it
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def data():
    """The folder of the larger data sets, which are not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the larger data sets are absent: set UNGARBLE_DATA to their folder")
    return DATA


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command in an empty folder, expecting a status. With --json, parse its output."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        if "--json" in words:
            return json.loads(result.stdout)
        return result.stderr if status == 2 else result.stdout

    return run
