"""Where shards are worked on: in this process, or on a Dask cluster that shares the run's folder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pipelines.loop.rounds import Mapper
from pipelines.loop.shards import Shard
from pybridge.errors import BridgeError

CONNECT_SECONDS = 15


@contextmanager
def open_mapper(scheduler: str | None) -> Iterator[Mapper]:
    if scheduler is None:
        yield map
        return
    from distributed import Client

    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BridgeError(f"No Dask scheduler answers at {scheduler} ({error}).") from None

    def mapper(work: Callable[[list[int]], Shard], shards: list[list[int]]) -> Iterator[Shard]:
        futures = [client.submit(work, indexes, pure=False) for indexes in shards]
        try:
            yield from (future.result() for future in futures)
        finally:
            client.cancel(futures)

    with client:
        yield mapper
