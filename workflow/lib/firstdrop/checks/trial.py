"""What a trial is, what it finds, and how it is timed."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, Protocol

# A batch that takes half of this is long enough to time.
TIMED_SECONDS = 20
MOST_GROWTH = 16


class Timing(NamedTuple):
    """A batch of prompts, and the time that it took."""

    prompts: int
    tokens: float  # in each, on average
    seconds: float
    shared: float = 0  # of those tokens, the ones that another prompt had computed already


@dataclass
class Findings:
    """What a trial that passed has seen."""

    ready_at: float  # when the model could take its first prompt, by time.time()
    timings: list[Timing] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    shares_prefixes: bool = False
    # Of the study's own passages, where it ran those.
    slot_tokens: float | None = None


class Trial(Protocol):
    def run(self) -> Findings:
        """Raises a FirstdropError that names the setting to change. Heavy imports belong in here."""


def unused_partition() -> str:
    """A part of the store that is still empty, so that every prompt reaches the model."""
    return f"check/{time.time_ns()}"


def timed_batch[T](
    ask: Callable[[list[T]], object], groups: Iterator[list[T]], most: int
) -> tuple[list[T], float]:
    """Ask ever more groups at once, until a batch takes long enough or about `most` items are asked.

    Gives the largest batch and its seconds, as a small one leaves the hardware idle.
    """
    largest: tuple[list[T], float] = ([], 0)
    count, asked = 1, 0
    while batch := [item for group in islice(groups, count) for item in group]:
        start = time.perf_counter()
        ask(batch)
        seconds = time.perf_counter() - start
        if len(batch) >= len(largest[0]):
            largest = batch, seconds
        asked += len(batch)
        if seconds >= TIMED_SECONDS / 2 or asked >= most:
            break
        growth = min(MOST_GROWTH, TIMED_SECONDS / seconds, (most - asked) / len(batch))
        count = math.ceil(count * growth)
    return largest
