"""Keep what a ranker's model computes in the store, so that nothing is computed twice."""

from collections.abc import Callable, Iterator, Sequence

from firstdrop.hashing import digest
from firstdrop.jobs import Progress, log
from firstdrop.store import Record, Shelf

# Finished records, each with the position of its item.
Finished = list[tuple[int, Record]]


def stored[T](
    shelf: Shelf, items: Sequence[T], compute: Callable[[list[T]], Iterator[Finished]], label: str
) -> list[Record]:
    """A record for each item. `compute` gets the distinct ones that are missing, if there are any."""
    keys = {item: digest(item) for item in dict.fromkeys(items)}
    records = shelf.read(keys.values())
    if missing := [item for item, key in keys.items() if key not in records]:
        progress = Progress(label, len(missing))
        for finished in compute(missing):
            shelf.append((keys[missing[at]], record) for at, record in finished)
            progress.advance(len(finished))
        # Read back, so that two jobs that computed one item at once agree on it.
        records |= shelf.read([keys[item] for item in missing])
    return [records[keys[item]] for item in items]


def report_cut(name: str, cut: int, total: int) -> None:
    if cut:
        log.warning(
            "%s read only the beginning of %s of %s passages, which are past its window.",
            *(name, f"{cut:,}", f"{total:,}"),
        )
