"""How many of a job's requests may be at a server at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from firstdrop.jobs import log


class Traffic:
    """Requests may share a server's memory, so that prompts which fit alone fail together."""

    def __init__(self, name: str, limit: int) -> None:
        self.name, self.limit = name, limit
        self._sent = 0
        self._changed = threading.Condition()

    @contextmanager
    def turn(self) -> Iterator[int]:
        """Waits for room, and gives the limit under which the request goes."""
        with self._changed:
            self._changed.wait_for(lambda: self._sent < self.limit)
            self._sent += 1
            limit = self.limit
        try:
            yield limit
        finally:
            with self._changed:
                self._sent -= 1
                self._changed.notify_all()

    def halve(self, too_many: int) -> None:
        """Requests that failed together halve the limit once between them."""
        with self._changed:
            if too_many // 2 < self.limit:
                self.limit = too_many // 2
                log.warning(
                    "%s has no room for %d requests at once, so it now gets %d.",
                    *(self.name, too_many, self.limit),
                )
