"""Keep the page to the person who started it.

Any program of this machine, and any site in its browser, can send requests to a loopback port.
"""

import secrets
from dataclasses import dataclass

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send


@dataclass(frozen=True)
class Guard:
    """Refuses a request that lacks the token, or that names another host or origin."""

    app: ASGIApp
    token: str
    port: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        reason = self._find_objection(HTTPConnection(scope)) if scope["type"] == "http" else "no"
        await (PlainTextResponse(reason, 403) if reason else self.app)(scope, receive, send)

    def _find_objection(self, request: HTTPConnection) -> str:
        if (host := request.headers.get("host")) not in (
            f"127.0.0.1:{self.port}",
            f"localhost:{self.port}",
        ):
            return "This page is served to this machine only."
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "Requests from other sites are refused."
        if not secrets.compare_digest(
            request.query_params.get("token", "").encode(), self.token.encode()
        ):
            return "Open the whole address that `ungarble view` printed, with its token."
        return ""
