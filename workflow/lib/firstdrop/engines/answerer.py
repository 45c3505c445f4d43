"""Answer prompts from the store, and start an engine only for those that it lacks."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from firstdrop.engines.base import ANSWERED, Engine, Prompt, Reply
from firstdrop.engines.failures import quoted
from firstdrop.engines.loaded import loaded
from firstdrop.engines.model import Setup
from firstdrop.engines.openai_engine import ServedModel
from firstdrop.engines.responses import hides_its_text
from firstdrop.engines.served_names import ServedNames
from firstdrop.errors import FirstdropError
from firstdrop.jobs import Progress, log
from firstdrop.paths import unmined
from firstdrop.store import Record, Shelf

# More than one question's prompts, so a job that gives up early would have been stopped anyway.
ERRORS_BEFORE_GIVING_UP = 50


def _whole(text: str) -> str:
    """JSON can carry half a surrogate pair, which no table or log can."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _record(reply: Reply) -> Record:
    return {name: value for name, value in reply._asdict().items() if name != "served_by"}


class Answerer:
    """Refusals have a folder of their own, to delete once a filter is lifted. Errors are not stored."""

    def __init__(
        self,
        setup: Setup,
        store: Path,
        kind: str,
        partition: str,
        also: Mapping[str, Any] | None = None,
        borrowed: Collection[str] = (),
    ) -> None:
        """Replies in the partitions `borrowed` are used too, but none is put there."""
        self.setup = setup
        self._where = (store, kind, partition, also, borrowed)
        self.served = setup.model if isinstance(setup.model, ServedModel) else None
        settings = {**setup.identity, **(also or {})}
        shown = settings | (self.served.shown_identity() if self.served else {})

        def shelf_of(partition: str) -> Shelf:
            dataset, *rest = partition.split("/")
            return Shelf(store, kind, settings, "/".join([unmined(dataset), *rest]), shown)

        self.shelf, self.refused = shelf_of(partition), shelf_of(f"{partition}/refused")
        self.borrowed = list(map(shelf_of, borrowed))
        aliases = self.served.aliases if self.served else ()
        self.names = ServedNames(self.shelf.home, setup.name, aliases)

    @cached_property
    def engine(self) -> Engine:
        if self.served:
            return self.served.open(self.setup)
        engine = copy(loaded(self.setup, self.setup.model.open))
        engine.setup = self.setup  # type: ignore[attr-defined]
        return engine

    def allowing(self, reply_tokens: int) -> Answerer:
        """The same model with another limit on its replies. Its weights are not loaded again."""
        model = self.setup.model.model_copy(update={"reply_tokens": reply_tokens})
        return Answerer(replace(self.setup, model=model), *self._where)

    def _reply(self, record: Record) -> Reply:
        reply = Reply(**record)._replace(reply=_whole(record["reply"]))
        # The first release stored these, where the answer was in a field that it did not read.
        if self.served and hides_its_text(*reply[:3]):
            words = (
                f"a stored reply has no text: set models.{self.setup.name}.edition to ask afresh"
            )
            return reply._replace(reply=words, finish_reason="error")
        return reply

    def stored(self, keys: Collection[str]) -> dict[str, Reply]:
        records: dict[str, Record] = {}
        for shelf in (*self.borrowed, self.refused, self.shelf):
            records |= shelf.read(keys)
        return {key: self._reply(record) for key, record in records.items()}

    def _store(self, batch: Sequence[tuple[str, Reply]]) -> None:
        for name in dict.fromkeys(reply.served_by for _, reply in batch):
            if name:
                self.names.admit(_whole(name))
        for shelf, reasons in ((self.shelf, ANSWERED), (self.refused, ("refusal",))):
            if records := [(key, _record(r)) for key, r in batch if r.finish_reason in reasons]:
                shelf.append(records)

    def _run(self, missing: Sequence[Prompt], total: int, label: str) -> dict[str, Reply]:
        """Stores the replies, and gives the errors."""
        errors: dict[str, Reply] = {}
        share = self.served.max_unscored if self.served else 0
        most_errors = max(ERRORS_BEFORE_GIVING_UP, share * total)
        engine = self.engine
        progress = Progress(label, len(missing))
        # The engine draws prompts as it has room, so what is in flight still arrives.
        for batch in engine.generate(p for p in missing if len(errors) <= most_errors):
            self._store(batch)
            for key, reply in batch:
                if reply.finish_reason == "error":
                    errors[key] = reply._replace(reply=_whole(reply.reply))
            progress.advance(len(batch))
        if len(errors) > most_errors:
            raise FirstdropError(
                f"{label}: {self.setup.name} gave no answer to {len(errors)} prompts, so no more"
                f" were sent. {quoted(reply.reply for reply in errors.values())} Finished replies"
                " are stored. Mend the cause and run again."
            )
        return errors

    def answer(self, prompts: Sequence[Prompt], label: str) -> dict[str, Reply]:
        distinct = {prompt.key: prompt for prompt in prompts}
        # Two stores may have been copied into one.
        self.names.check()
        replies = self.stored(distinct)
        missing = [prompt for key, prompt in distinct.items() if key not in replies]
        log.info("%s: %d prompts stored, %d to run", label, len(replies), len(missing))
        if missing:
            errors = self._run(missing, len(distinct), label)
            # Read back, so that jobs that raced on a prompt all use the same reply.
            replies = errors | self.stored(distinct)
        if len(replies) < len(distinct):
            raise FirstdropError(
                f"{label}: {len(distinct) - len(replies)} replies did not reach {self.shelf.folder}."
            )
        return replies
