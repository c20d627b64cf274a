"""`view`."""

import webbrowser
from contextlib import suppress
from inspect import signature
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ungarble._core import InputError
from ungarble.cli.options import ViewOptions, spread

app = typer.Typer()


def view(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Raw buffers or pictures.")],
    *,
    options: ViewOptions,
    port: Annotated[int, Option(metavar="N", help="Listen here, and not on any free port.")] = 0,
    browser: Annotated[bool, Option(help="Open the page, besides printing its address.")] = True,
) -> None:
    """Correct a reading or a repair by eye, on a local page. Ctrl-C stops it."""
    try:
        from ungarble.viewer.server import open_server
    except ModuleNotFoundError as error:
        raise InputError("the page needs the `view` extra: pip install '.[view]'") from error
    from ungarble.viewer.opening import open_document

    typer.echo("Scanning. The address of the page follows.", err=True)
    documents = [open_document(path, str(path.absolute()), **options) for path in files]
    with open_server(documents, port) as (address, server, listener), suppress(KeyboardInterrupt):
        print(address, flush=True)
        if browser:
            webbrowser.open(address)
        server.run([listener])


app.command()(spread(signature(view), view))
