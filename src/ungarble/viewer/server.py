"""The routes of the page, and the server on the loopback interface."""

import json
import secrets
import socket
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path
from typing import Any
from urllib.parse import quote

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from ungarble._core import InputError, cause_of
from ungarble.transforms import save_transform
from ungarble.viewer.documents import Answer, Document, State
from ungarble.viewer.guard import Guard
from ungarble.viewer.opening import open_document

LARGEST_UPLOAD, MOST_UPLOADED = 1 << 28, 1 << 31  # bytes of one dropped file, and of all
THUMBNAIL = 160  # pixels a side
POLICY = (
    "default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; img-src 'self' blob:; "
    "connect-src 'self'; frame-ancestors 'none'"
)
PRIVATE = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}

Action = Callable[[Document, State, Request], Response]


class Viewer:
    """The files of one page. Those that were dropped on it are kept in `folder`."""

    def __init__(self, documents: list[Document], folder: Path, port: int) -> None:
        self.documents, self._folder, self._uploaded = documents, folder, 0
        token = secrets.token_urlsafe(24)
        self.address = f"http://127.0.0.1:{port}/?token={token}"
        actions: dict[str, Action] = {
            "controls": _list_controls,
            "picture": _draw,
            "commands": lambda document, state, _: JSONResponse(document.write_commands(state)),
            "plot": _plot,
            "search": _search,
            "samples": lambda document, state, _: _attach(*document.save_picture(state)),
            "transform": _save_transform,
        }
        routes = [
            Route(f"/files/{{number:int}}/{name}", self._wrap(each))
            for name, each in actions.items()
        ]
        routes += [Route("/", _send_page), Route("/files", self._list_files)]
        routes.append(Route("/files", self._receive_file, methods=["POST"]))
        handlers: dict[Any, Any] = {InputError: _refuse, MemoryError: _refuse}
        self.app = Guard(Starlette(routes=routes, exception_handlers=handlers), token, port)

    def _wrap(self, action: Action) -> Callable[[Request], Awaitable[Response]]:
        """Make a route of an action on one file in one state."""

        async def answer(request: Request) -> Response:
            if (number := request.path_params["number"]) >= len(self.documents):
                return PlainTextResponse("There is no such file.", 404)
            try:
                state = dict(json.loads(request.query_params.get("state", "{}")))
                response = await run_in_threadpool(action, self.documents[number], state, request)
            except InputError:
                raise
            except (ArithmeticError, LookupError, TypeError, ValueError) as error:
                # A parameter that is set by hand can be one that its transform never expected.
                raise InputError(f"these values give no picture: {cause_of(error)}") from error
            response.headers.update(PRIVATE)
            return response

        return answer

    async def _list_files(self, request: Request) -> Response:
        files = [
            {"name": Path(x.address).name, "answers": _tabulate(x.answers)} for x in self.documents
        ]
        return Response(json.dumps({"files": files, "largest": LARGEST_UPLOAD}), headers=PRIVATE)

    async def _receive_file(self, request: Request) -> Response:
        name = Path(request.query_params.get("name", "").replace("\\", "/")).name
        if not name.strip(".") or not name.isprintable() or len(name.encode()) > 255:
            raise InputError("the file has no usable name")
        path, size = Path(tempfile.mkdtemp(dir=self._folder), name), 0
        try:
            with path.open("wb") as file:
                async for part in request.stream():
                    if (size := size + len(part)) > min(
                        LARGEST_UPLOAD, MOST_UPLOADED - self._uploaded
                    ):
                        raise InputError(
                            f"{name} is too large to drop here: give it to `ungarble view`"
                        )
                    file.write(part)
            self.documents.append(await run_in_threadpool(open_document, path, name))
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        self._uploaded += size
        return await self._list_files(request)


@contextmanager
def open_server(
    documents: list[Document], port: int = 0
) -> Iterator[tuple[str, uvicorn.Server, socket.socket]]:
    """Yield the page's address, and a server to run on its socket. Dropped files go afterwards."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise InputError(f"the port {port} cannot be used: {error}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or short answers wait 40 ms
    with listener, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        viewer = Viewer(documents, Path(folder), listener.getsockname()[1])
        options: dict[str, Any] = {"lifespan": "off", "ws": "none", "timeout_graceful_shutdown": 1}
        config = uvicorn.Config(viewer.app, log_level="error", **options)
        yield viewer.address, uvicorn.Server(config), listener


async def _send_page(request: Request) -> Response:
    def read(package: str, name: str) -> str:
        return (resources.files(f"ungarble.{package}") / "assets" / name).read_text("utf-8")

    nonce = secrets.token_urlsafe(16)
    style = read("report", "style.css") + read("viewer", "view.css")
    script = read("report", "copy.js") + read("viewer", "view.js")
    page = read("viewer", "view.html").format(nonce=nonce, style=style, script=script)
    return HTMLResponse(page, headers=PRIVATE | {"Content-Security-Policy": POLICY.format(nonce)})


async def _refuse(request: Request, error: Exception) -> Response:
    words = str(error) or "there is not enough memory for that"
    return PlainTextResponse(words.encode(errors="backslashreplace"), 422, PRIVATE)


def _tabulate(answers: list[Answer]) -> list[dict[str, Any]]:
    return [each._asdict() for each in answers]


def _list_controls(document: Document, state: State, request: Request) -> Response:
    return JSONResponse([each._asdict() for each in document.list_controls(state)])


def _draw(document: Document, state: State, request: Request) -> Response:
    largest = THUMBNAIL if "thumbnail" in request.query_params else 0
    return Response(document.draw(state, largest), media_type="image/bmp")


def _plot(document: Document, state: State, request: Request) -> Response:
    values, bits = document.measure_code(state, request.query_params.get("control", ""))
    return JSONResponse({"values": values.tolist(), "bits": bits.astype(float).round(5).tolist()})


def _search(document: Document, state: State, request: Request) -> Response:
    return JSONResponse(_tabulate(document.search(state, request.query_params.getlist("locked"))))


def _save_transform(document: Document, state: State, request: Request) -> Response:
    if not (transform := document.make_transform(state)):
        raise InputError("there is no transform to save")
    with tempfile.TemporaryDirectory() as folder:
        save_transform(transform, path := Path(folder, "transform.npz"))
        return _attach(path.name, path.read_bytes())


def _attach(name: str, data: bytes) -> Response:
    headers = {"File-Name": quote(name, errors="replace")}
    return Response(data, headers=headers, media_type="application/octet-stream")
