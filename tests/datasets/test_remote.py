"""Sources at a URL."""

import threading
import time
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
from ungarble.datasets.containers import remote

fsspec = pytest.importorskip("fsspec")
ORIGINAL = cifar()[:12]


class Handler(SimpleHTTPRequestHandler):
    def list_directory(self, path):
        return self.send_error(404) if "unlisted" in path else super().list_directory(path)

    def copyfile(self, source, target):
        """Send a "slow" file in many parts, and stop in the middle of a "stalled" one."""
        if "slow" in self.path:
            while part := source.read(1024):
                target.write(part)
                time.sleep(0.05)
        elif "stalled" in self.path:
            target.write(source.read(100))
            self.rfile.read(1)  # until the client leaves
        else:
            super().copyfile(source, target)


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
    copy = ungarble.repair(f"memory://bucket/{name}", out=tmp_path / "remote")
    local = ungarble.repair(tmp_path / name, out=tmp_path / "local")
    assert (copy.changed, snapshot(copy.out)) == (12, snapshot(local.out))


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


@pytest.mark.parametrize("slash", ["/", ""])
def test_names_that_look_like_addresses_are_copied(tmp_path, served, slash):
    names = ["http_1", "httpd/2", "https/http", "a&amp;b", "it's", "what?", "%41", ".hidden/3"]
    write_folder(served[0] / "set", dict(zip(names, ORIGINAL, strict=False)))
    (served[0] / "set" / "empty").mkdir()
    (served[0] / "set" / "LICENSE").write_text("Free.")
    result = ungarble.repair(f"{served[1]}/set{slash}", out=tmp_path / "out")
    assert (result.missing, snapshot(result.out)) == ((), snapshot(served[0] / "set"))
    assert (result.out / "empty").is_dir()


@pytest.mark.parametrize("page", ["index.html", "index.htm"])
def test_a_folder_behind_an_index_page_is_said_to_be_incomplete(run, served, page):
    names = ["a", "site/shown", "site/deep/linked", "site/more/b", "site/hidden"]
    folder = write_folder(served[0] / "set", dict(zip(names, ORIGINAL, strict=False)))
    write_folder(served[0], {"outside": ORIGINAL[0]})
    (folder / "site" / page).write_text(
        '<img src=shown.png><a href="/set/site/deep/linked.png#top">1</a><a href="more">2</a>'
        '<a href="../../outside.png">3</a><a href="?sort=size">4</a><a href="gone.png">5</a>'
    )
    result = run("repair", f"{served[1]}/set/", "-o", "out", "--json", status=1)
    reasons = {each["name"]: each["reason"] for each in result["missing"]}
    assert list(reasons) == ["site", "site/gone.png"]
    assert f"its {page} in place of a listing" in reasons["site"]
    (folder / "site" / "hidden.png").unlink()
    assert snapshot("out") == snapshot(folder)


@pytest.mark.slow
def test_a_download_may_last_as_long_as_data_keeps_coming(served, monkeypatch):
    monkeypatch.setattr(remote, "PATIENCE", 1)
    np.save(served[0] / "slow.npy", ORIGINAL)
    assert ungarble.scan(address := f"{served[1]}/slow.npy").examined == 12
    assert remote.Remote(address).system.client_kwargs["timeout"].total is None


@pytest.mark.slow
def test_a_download_that_stalls_says_so(tmp_path, served, monkeypatch):
    monkeypatch.setattr(remote, "PATIENCE", 0.5)
    write_folder(served[0] / "set", {"a": ORIGINAL[0], "stalled": ORIGINAL[1]})
    (missing,) = ungarble.repair(f"{served[1]}/set/", out=tmp_path / "out").missing
    assert (missing.name, "stopped answering" in missing.reason) == ("stalled.png", True)


def test_a_chained_url_has_no_limit_on_its_whole_time_either(served):
    address = f"simplecache::{served[1]}/a.npy"
    assert remote.Remote(address).system.fs.client_kwargs["timeout"].total is None
