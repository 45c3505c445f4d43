"""What every job shares: a log, plain errors, interrupts and progress."""

import logging
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import accumulate
from typing import NamedTuple

from firstdrop.errors import FirstdropError

log = logging.getLogger("firstdrop")

# Set by a run that reads its jobs' logs and shows the user what matters in them.
WATCHED = "FIRSTDROP_WATCHED"
INTERRUPTED = "Interrupted. Stored answers are kept, and a rerun goes on from them."
# Two levels between INFO and WARNING.
PROGRESS, NOTE = 22, 25
LEVELS = {
    logging.INFO: "info",
    PROGRESS: "progress",
    NOTE: "note",
    logging.WARNING: "warning",
    logging.ERROR: "error",
}
_CONTINUED = "\n       | "
# Not anchored: a library's progress bar may have left its line open.
_ENTRY = re.compile(rf"\d\d:\d\d:\d\d \[(\w+)\] (.*(?:{re.escape(_CONTINUED)}.*)*)")


def tell(text: str) -> None:
    """Show the user a result, or what became of their files. `log.info` reaches only the log."""
    log.log(NOTE, "%s", text)


class Entry(NamedTuple):
    level: str  # one of LEVELS
    text: str


def entries_in(log_text: str) -> list[Entry]:
    """What a job logged, without what its libraries printed."""
    return [
        Entry(level, text.replace(_CONTINUED, "\n")) for level, text in _ENTRY.findall(log_text)
    ]


class _LogFile(logging.FileHandler):
    def __init__(self, path: str, terminal: int | None) -> None:
        super().__init__(path, encoding="utf-8", errors="backslashreplace")
        self.terminal = terminal

    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record).replace("\n", _CONTINUED)
        return f"{time.strftime('%H:%M:%S')} [{LEVELS.get(record.levelno, 'info')}] {text}"

    def handleError(self, record: logging.LogRecord) -> None:
        """On a full disk the log cannot be written either, and the cause must not be lost."""
        if self.terminal is not None and record.levelno >= logging.ERROR:
            with suppress(OSError):
                os.write(self.terminal, f"{record.getMessage()}\n".encode(errors="replace"))


def _log_handlers(log_path: str) -> list[logging.Handler]:
    """A watched job writes only to its log, and so do its libraries and child processes."""
    if not os.environ.get(WATCHED):
        return [logging.StreamHandler(), _LogFile(log_path, None)]
    file = _LogFile(log_path, os.dup(sys.stderr.fileno()))
    assert file.stream
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
        os.dup2(file.stream.fileno(), stream.fileno())
    return [file]


@contextmanager
def job(log_path: str) -> Iterator[None]:
    """Log to `log_path`. A user's or a disk's fault ends in one message."""
    logging.raiseExceptions = False
    log.setLevel(logging.INFO)
    log.propagate = False
    log.handlers = _log_handlers(log_path)
    try:
        yield
    except KeyboardInterrupt:
        log.error(INTERRUPTED)
        sys.exit(128 + signal.SIGINT)
    except (FirstdropError, OSError) as error:
        log.error("Error: %s", error)
        sys.exit(1)
    except Exception as error:
        # Polars and tantivy report a full disk under exception types of their own.
        if code := re.search(r"\(os error (\d+)\)", str(error)):
            log.error("Error: %s. Stored answers are kept.", os.strerror(int(code[1])))
        else:
            log.info("The job failed.", exc_info=True)
            log.error(
                "Error: %s: %s\nThis was not foreseen. Please report it, with the traceback in %s.",
                type(error).__name__,
                error,
                log_path,
            )
        sys.exit(1)


@contextmanager
def held_interrupts() -> Iterator[list[float]]:
    """Put off Ctrl-C or SIGTERM to the end of the block, which is given the time of each.

    A second Ctrl-C is not put off.
    """
    times: list[float] = []

    def hold(number: int, _: object) -> None:
        if times and number == signal.SIGINT:
            raise KeyboardInterrupt
        times.append(time.monotonic())

    is_main = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.signal(number, hold)
        for number in (signal.SIGINT, signal.SIGTERM)
        if is_main and signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield times
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if times:
        raise KeyboardInterrupt


class Progress:
    """Logs the work done and the time left, at most every `interval` seconds."""

    def __init__(self, label: str, total: int, interval: float = 5) -> None:
        self.label = label
        self.total = total
        self.interval = interval
        self.done = 0
        self.started = self.shown = time.monotonic()

    def advance(self, amount: int = 1) -> None:
        self.done += amount
        now = time.monotonic()
        if now - self.shown < self.interval or not 0 < self.done < self.total:
            return
        self.shown = now
        left = timedelta(seconds=round((now - self.started) * (self.total / self.done - 1)))
        counts = f"{self.done:,} of {self.total:,}"
        _log_progress(f"{self.label}: {counts}, {left} left", self.done / self.total)


# The shares of its whole work at which the job's present part starts and ends.
_part = [0.0, 1.0]


def _log_progress(text: str, share_of_part: float) -> None:
    start, end = _part
    log.log(PROGRESS, "%s (%.1f%%)", text, 100 * (start + (end - start) * share_of_part))


def in_turn[T](parts: Sequence[T], weights: Sequence[float]) -> Iterator[T]:
    """Give each part of a job's work. A `Progress` within it then counts as its share of the whole."""
    weights = weights if any(weights) else [1] * len(parts)
    start, end = _part
    ends = [start + (end - start) * done / sum(weights) for done in accumulate([0, *weights])]
    for at, part in enumerate(parts):
        _part[:] = ends[at : at + 2]
        _log_progress(f"Part {at + 1} of {len(parts)}", 0)
        yield part
    _part[:] = start, end


def share_done(progress: str) -> float:
    """The share of the job's work that a message at the level PROGRESS says is done."""
    return float(progress.rpartition("(")[2].removesuffix("%)")) / 100
