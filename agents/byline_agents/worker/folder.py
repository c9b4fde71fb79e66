"""A worker's place in its state folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from byline.errors import BylineError
from byline.files import locked
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.topics import Topic
from byline_agents.worker.replica import discard

_LOCK = "lock"  # says which application of which cluster the folder is for


@contextmanager
def claimed(state_dir: Path, cluster: Cluster, changelog: Topic) -> Iterator[Path]:
    """Named by the changelog's id, a folder is never mistaken for another cluster's or layout's."""
    folder = state_dir / changelog.id
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    busy = f"{state_dir} is in use by another worker; give each its own --state-dir"
    with locked(folder / _LOCK, busy) as lock:
        lock.write(_owner(cluster))
        lock.flush()
        clear(state_dir, cluster)  # of what the application held before a reset
        yield folder


def clear(state_dir: Path, cluster: Cluster, changelog: Topic | None = None) -> None:
    """Delete the folders that name this application, or are its changelog's, unless in use."""
    owner = _owner(cluster)
    for lock in list(state_dir.glob(f"*/{_LOCK}")):
        with suppress(BylineError, OSError):
            named = lock.stat().st_size == len(owner) and lock.read_bytes() == owner
            if named or (changelog and lock.parent.name == changelog.id):
                with locked(lock, "in use"):
                    discard(lock.parent)


def _owner(cluster: Cluster) -> bytes:
    return f"{cluster.app} on {cluster.metadata().cluster_id}\n".encode()
