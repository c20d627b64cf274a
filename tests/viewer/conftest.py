"""A running server, and a tab of Chromium on its page."""

import threading
from contextlib import ExitStack

import pytest

from tests.report.conftest import watched  # noqa: F401

pytest.importorskip("uvicorn", reason="the `view` extra is not installed")

from ungarble.viewer.opening import open_document
from ungarble.viewer.server import open_server


@pytest.fixture
def serve():
    """Start a server on some files. The call returns its address, and a function that stops it."""
    with ExitStack() as stack:

        def start(*paths, **hints):
            documents = [open_document(path, str(path), **hints) for path in paths]
            address, server, listener = stack.enter_context(open_server(documents))
            (thread := threading.Thread(target=server.run, args=([listener],))).start()

            def stop():
                server.should_exit = True
                thread.join()

            stack.callback(stop)
            return address, stop

        yield start


@pytest.fixture
def tab(watched):  # noqa: F811
    """The tab, which must show no dialog, and ask for nothing but the server's own files."""
    page, troubles = watched
    troubles.clear()
    page.set_viewport_size({"width": 1280, "height": 900})
    yield page
    page.goto("about:blank")
    expected = ("http://127.0.0.1:", "blob:http://127.0.0.1:", "Failed to load resource")
    assert [each for each in troubles if not str(each).startswith(expected)] == []
