"""The command `view`, which serves the page until it is stopped."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ungarble.cli.jobs import SilentJob, runs
from ungarble.cli.options import ViewOptions

app = typer.Typer()


@app.command()
@runs("Scanning")
def view(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Raw buffers or pictures.")],
    *,
    options: ViewOptions,
    port: Annotated[int, Option(metavar="N", help="Listen here, and not on any free port.")] = 0,
    browser: Annotated[bool, Option(help="Open the page, besides printing its address.")] = True,
    job: SilentJob,
) -> None:
    """Correct a reading or a repair by eye, on a local page. Ctrl-C stops it."""
    import webbrowser

    from ungarble._core import InputError

    try:
        from ungarble.viewer.server import open_server
    except ModuleNotFoundError as error:
        raise InputError("the page needs the `view` extra: pip install '.[view]'") from error
    from ungarble.viewer.opening import open_document

    documents = [open_document(path, str(path.absolute()), **options) for path in files]
    with open_server(documents, port) as (address, server, listener), suppress(KeyboardInterrupt):
        job.line.end()
        print(address, flush=True)
        if browser:
            webbrowser.open(address)
        server.run([listener])
