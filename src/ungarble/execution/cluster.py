"""The map steps of a scan, on a Dask cluster. Its workers read the source themselves."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from ungarble._core import InputError, Progress, optional, silent
from ungarble._threads import in_background, in_order
from ungarble.datasets import Source
from ungarble.datasets.digests import spot_check
from ungarble.datasets.parts import Part
from ungarble.execution.workers import Chunk, Job, Result, Step, Workers

PATIENCE = 20  # seconds to wait for the scheduler, and then for a first worker
AHEAD = 8  # chunks under way for each of the cluster's threads


@contextmanager
def open_workers(scheduler: str | None, progress: Progress) -> Iterator[Workers]:
    """The cluster at the address `scheduler`, or else this machine."""
    if scheduler is None:
        with closing(Workers(progress)) as workers:
            yield workers
        return
    distributed = optional("distributed", "cluster", "a scheduler")
    connect = partial(distributed.Client, scheduler, timeout=PATIENCE, set_as_default=False)
    try:  # Dask's own timeout does not cover a port that accepts and then says nothing
        client = in_background(connect).result(PATIENCE)
    except (OSError, ValueError) as error:
        cause = str(error) or f"nothing came in {PATIENCE} seconds"
        raise InputError(f"no Dask scheduler answers at {scheduler}: {cause}") from error
    quiet = {"distributed.admin.large-graph-warning-threshold": "1 TB"}  # the source is one task
    with client, optional("dask", "cluster", "a scheduler").config.set(quiet):
        try:
            client.wait_for_workers(1, PATIENCE)
        except TimeoutError:
            raise InputError(f"the scheduler at {scheduler} has no workers") from None
        try:
            yield _Cluster(client, progress)
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise InputError(f"the cluster at {scheduler} failed: {error}") from error


class _Cluster(Workers):
    def __init__(self, client: Any, progress: Progress) -> None:
        super().__init__(progress)
        self._client = client
        self._sources: dict[Source, Any] = {}

    def close(self) -> None:
        self._sources.clear()

    def map_parts(
        self, job: Job[Result], source: Source, runs: Sequence[range]
    ) -> Iterator[Result]:
        """Where there are enough to keep the cluster busy, each worker takes whole parts."""
        if 2 * len(runs) < sum(self._client.nthreads().values()):
            return super().map_parts(job, source, runs)
        return self.map(partial(_alone, job), source, runs, "Scanning")

    def _results(
        self, step: Step[Result], source: Source, chunks: Sequence[Chunk], samples: int
    ) -> Iterator[Result]:
        if source not in self._sources:
            self._sources[source] = self._send(source)

        def submit(chunk: Chunk) -> Any:
            return self._client.submit(step, self._sources[source], chunk, pure=False)

        return in_order(submit, chunks, AHEAD * max(sum(self._client.nthreads().values()), 1))

    def _send(self, source: Source) -> Any:
        """As the result of a task, and not as scattered data, so that it outlives any worker."""
        client, packed = self._client, optional("cloudpickle", "cluster", "Dask").dumps(source)
        sent = client.submit(pickle.loads, packed, pure=False)
        options = {"allow_other_workers": True, "pure": False}
        seen = {w: client.submit(spot_check, sent, workers=w, **options) for w in client.nthreads()}
        expected = spot_check(source)
        for worker, digest in seen.items():
            if isinstance(error := digest.exception(), OSError) or digest.result() != expected:
                cause = f" ({error})" if error else ""
                raise InputError(
                    f"the worker {worker} does not see the same {source.origin}{cause}"
                )
        return sent


class _Alone(Workers):
    """One thread of a worker, whose other cores have parts of their own."""

    def _results(
        self, step: Step[Result], source: Source, chunks: Sequence[Chunk], samples: int
    ) -> Iterator[Result]:
        return map(partial(step, source), chunks)


def _alone(job: Job[Result], source: Source, run: Chunk) -> Result:
    assert isinstance(run, range)
    threadpool_limits(1, "blas")  # for good, since another thread's part may outlast this one
    return job(Part(source, run), _Alone(silent))
