"""Sources at a URL."""

import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import ungarble
from tests.datasets.containers import CONTAINERS, encoded
from tests.files import snapshot, write_folder
from tests.planted import same
from tests.real import cifar

fsspec = pytest.importorskip("fsspec")
ORIGINAL = cifar()[:12]


class Handler(SimpleHTTPRequestHandler):
    def list_directory(self, path):
        return self.send_error(404) if "unlisted" in path else super().list_directory(path)


@pytest.fixture
def served(tmp_path):
    """A folder, and its address on a server of this test's own."""
    (folder := tmp_path / "served").mkdir()
    handler = partial(Handler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("name", ["set.ZIP", "set.tar.gz", "set.npy", "set.parquet"])
def test_a_container_is_read_over_http(tmp_path, served, name):
    (folder, address), (write, read) = served, CONTAINERS[name]
    write(folder / name, ORIGINAL ^ 0x80)
    result = ungarble.repair(f"{address}/{name}?download=true", out=tmp_path / name)
    assert same(np.stack(read(result.out)[0]), ORIGINAL)


@pytest.mark.parametrize("name", ["tree", "tar-shards"])
def test_a_folder_in_an_object_store_gives_what_a_local_one_does(tmp_path, name):
    CONTAINERS[name][0](tmp_path / name, ORIGINAL ^ 0x80)
    fsspec.filesystem("memory").put(str(tmp_path / name), f"/bucket/{name}", recursive=True)
    remote = ungarble.repair(f"memory://bucket/{name}", out=tmp_path / "remote")
    local = ungarble.repair(tmp_path / name, out=tmp_path / "local")
    assert (remote.changed, snapshot(remote.out)) == (12, snapshot(local.out))


def test_a_url_that_fails_gets_one_message(run, served):
    assert "does not exist" in run("scan", f"{served[1]}/missing.zip", status=2)
    assert "Protocol not known" in run("scan", "nonsense://a/b.zip", status=2)


def test_a_local_url_is_an_input_too(tmp_path):
    CONTAINERS["tree"][0](tmp_path / "in", ORIGINAL)
    with pytest.raises(ungarble.InputError, match="is the input"):
        ungarble.repair((tmp_path / "in").as_uri(), out=tmp_path / "in", overwrite=True)
    with pytest.raises(ungarble.InputError, match="not a URL"):
        ungarble.repair(tmp_path / "in", out="memory://out")


def test_no_remote_name_escapes_the_output(tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("a/../../up.png", encoded(ORIGINAL[0]))
    with pytest.raises(ungarble.InputError, match="outside"):
        ungarble.apply("flip", f"zip://::{tmp_path}/in.zip", out=tmp_path / "deep" / "out")
    assert list(snapshot(tmp_path)) == ["in.zip"]


def test_a_copy_over_http_has_the_true_names(tmp_path, served):
    write_folder(served[0] / "a set", {"größe 1/50% #2": ORIGINAL[0], "a:b": ORIGINAL[1]})
    result = ungarble.repair(f"{served[1]}/a%20set/", out=tmp_path / "out")
    assert (result.findings.examined, snapshot(result.out)) == (2, snapshot(served[0] / "a set"))


def test_a_listing_that_fails_is_an_error(run, served):
    write_folder(served[0] / "set", {"a": ORIGINAL[0], "deep/unlisted/b": ORIGINAL[1]})
    assert "set/deep/unlisted" in run("repair", f"{served[1]}/set/", "-o", "out", status=2)
