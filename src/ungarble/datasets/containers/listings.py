"""List a folder on a web server, by the links of the page that the server shows for it.

fsspec's own listing takes any name that starts with "http" for an address, and cannot tell a
listing from a folder's own index page.
"""

import posixpath
from contextlib import suppress
from html.parser import HTMLParser
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from ungarble._core import optional

INDEX_PAGES = ("index.html", "index.htm")  # which servers show in place of a listing


class _Links(HTMLParser):
    """The targets of a page's links, and apart from them, what the page embeds."""

    def __init__(self, page: bytes) -> None:
        super().__init__()
        self.links: list[str] = []
        self.embedded: list[str] = []
        self.feed(page.decode("utf-8", "replace"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        targets = [value.strip() for key, value in attrs if value and key in ("href", "src")]
        (self.links if tag == "a" else self.embedded).extend(targets)


def list_web_folder(system: Any, folder: str) -> tuple[dict[str, dict[str, str]], str | None]:
    """List the folder at a URL through fsspec's HTTP file system. No link outside it is followed.

    Returns:
        The `name` (a URL) and `type` of each entry, by its path below the folder. Also the name of
        the index page that the server showed in place of a listing, if it did.
    """
    base = f"{folder}/"
    page = system.cat_file(base)
    index = next((name for name in INDEX_PAGES if _serves(system, urljoin(base, name), page)), None)
    found = _Links(page)
    links = [index, *found.links, *found.embedded] if index else found.links
    entries = {}
    # Where a file has several links, the one without a query comes last and is kept.
    for link in sorted(links, key=lambda link: "?" not in link):
        with suppress(ValueError):  # the link is no URL
            url = urldefrag(urljoin(base, link)).url
            if step := _find_step(base, url):
                entries[step] = url
    return {step: _describe(system, url) for step, url in entries.items()}, index


def _serves(system: Any, url: str, page: bytes) -> bool:
    """Tell whether the file at a URL exists, and is that page."""
    refused = optional("aiohttp", "cluster", "a URL").ClientResponseError
    try:  # some servers redirect every index.html to its folder, whether or not it exists
        return bool(page) and system.cat_file(url, allow_redirects=False) == page
    except (FileNotFoundError, refused):
        return False


def _find_step(base: str, url: str) -> str:
    """Return the path of a URL below a folder's URL, or nothing if it lies elsewhere."""
    outer, inner = urlsplit(base), urlsplit(url)
    above, path = (unquote(each.path, errors="surrogateescape") for each in (outer, inner))
    same_server = (inner.scheme, inner.netloc.lower()) == (outer.scheme, outer.netloc.lower())
    return path.removeprefix(above).strip("/") if same_server and path.startswith(above) else ""


def _describe(system: Any, url: str) -> dict[str, str]:
    """Tell a folder from a file. A link to a folder may lack the slash that its redirect adds."""
    final = address = url.partition("?")[0]
    if not address.endswith("/") and not posixpath.splitext(address)[1]:
        with suppress(FileNotFoundError):  # reading it will say why
            final = system.info(url).get("url", address)
    if urlsplit(final).path.endswith("/"):
        return {"name": address, "type": "directory"}
    return {"name": url, "type": "file"}
