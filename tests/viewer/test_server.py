"""The server answers its own page only, and serves only the files that it was given."""

import json
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import numpy as np
import pytest
from skimage import data as samples

from ungarble.viewer import server

PICTURE = samples.coffee()[::4, ::4].copy()
STATE = {"format": "rgb24", "width": 150, "offset": 0, "colours": "bt601 limited"}


@pytest.fixture
def ask(serve, tmp_path):
    """Send a request to a server that shows one buffer, and return its status and body."""
    (path := tmp_path / "a.bin").write_bytes(PICTURE.tobytes())
    address = urlsplit(serve(path, pixel_format="rgb24", shape=(100, 150), offset=0)[0])

    def send(route, body=None, headers=(), **query):
        query = urlencode({"token": address.query.removeprefix("token=")} | query)
        connection = HTTPConnection(address.netloc)
        connection.request("POST" if body else "GET", f"{route}?{query}", body, dict(headers))
        with connection.getresponse() as response:
            answer = response.status, response.read()
        connection.close()
        return answer

    assert address.hostname == "127.0.0.1"
    yield send
    assert path.read_bytes() == PICTURE.tobytes()


@pytest.mark.parametrize("route", ["/", "/files", "/files/0/picture"])
def test_a_request_needs_the_token_and_its_own_host_and_origin(ask, route):
    state = json.dumps(STATE)
    assert ask(route, state=state)[0] == 200
    assert ask(route, state=state, token="")[0] == ask(route, state=state, token="é")[0] == 403
    for headers in ({"Host": "example.org"}, {"Origin": "http://example.org"}, {"Origin": "null"}):
        assert ask(route, state=state, headers=headers)[0] == 403


@pytest.mark.parametrize("route", ["/files/1/picture", "/files/../a.bin", "/a.bin", "/%2e%2e/a"])
def test_a_path_outside_its_files_is_refused(ask, route):
    assert ask(route)[0] == 404


def test_an_upload_keeps_only_its_name_and_has_a_limit(ask, monkeypatch):
    status, body = ask("/files", PICTURE.tobytes(), name="../../b.bin")
    assert (status, [x["name"] for x in json.loads(body)["files"]]) == (200, ["a.bin", "b.bin"])
    monkeypatch.setattr(server, "LARGEST_UPLOAD", 100)
    status, body = ask("/files", bytes(101), name="c.bin")
    assert (status, b"too large" in body) == (422, True)


@pytest.mark.parametrize(
    "change", [{"width": 10**9}, {"offset": 10**6}, {"format": "x"}, {"tiling": "?"}, {"frame": 1}]
)
def test_values_that_give_no_picture_get_a_message(ask, change):
    status, body = ask("/files/0/picture", state=json.dumps(STATE | change))
    assert (status, b"Traceback" in body) == (422, False)


@pytest.mark.parametrize(("control", "right"), [("width", 150), ("offset", 0)])
def test_the_right_value_has_the_shortest_code_in_a_plot(ask, control, right):
    state = json.dumps(STATE | {control: right + 30})
    plot = json.loads(ask("/files/0/plot", state=state, control=control)[1])
    assert 0 <= plot["values"][np.argmin(plot["bits"])] - right < (3 if control == "offset" else 1)
