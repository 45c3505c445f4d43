"""Keep a model loaded from one job of a process to the next."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, cast

from firstdrop.engines.model import Setup


@dataclass
class _Kept:
    longest: int
    setup: Setup | None = None
    opened: Any = None


_kept: ContextVar[_Kept] = ContextVar("kept")


@contextmanager
def keeping_loaded(longest: int) -> Iterator[None]:
    """Within it, `loaded` opens a model once, with room for `longest` tokens."""
    before = _kept.set(_Kept(longest))
    try:
        yield
    finally:
        _kept.reset(before)


def _depends_on_room(setup: Setup) -> bool:
    """vLLM picks LongRoPE's factors by the longest text that it is started for."""
    return "longrope" in str(setup.overrides.get("rope_parameters", setup.checkpoint.rope))


def _serves(first: Setup, second: Setup) -> bool:
    """Whether a model that was opened for `first` gives the replies of one opened for `second`."""
    # An engine reads the limit on replies at each call.
    model = first.model.model_copy(update={"reply_tokens": second.model.reply_tokens})
    if replace(first, model=model, length=second.length, headroom=second.headroom) != second:
        return False
    if first.overrides != second.overrides:
        return False
    spare = first.total_tokens - second.total_tokens
    return spare == 0 if _depends_on_room(second) else spare >= 0


def _with_room(setup: Setup, longest: int) -> Setup:
    if _depends_on_room(setup):
        return setup
    wanted, spare = longest - setup.length, setup.spare_tokens(setup.length)
    room = wanted if spare is None else min(wanted, spare)
    return replace(setup, headroom=max(setup.headroom, room))


def loaded[T](setup: Setup, open_model: Callable[[Setup], T]) -> T:
    """What `open_model` gives, for `setup` or for an earlier one that serves as well."""
    kept = _kept.get(None)
    if kept is None:
        return open_model(setup)
    if kept.setup is None or not _serves(kept.setup, setup):
        # Two may not fit in memory.
        kept.setup = kept.opened = None
        gc.collect()
        roomy = _with_room(setup, kept.longest)
        kept.opened, kept.setup = open_model(roomy), roomy
    return cast(T, kept.opened)
