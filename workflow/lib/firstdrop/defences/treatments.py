"""How a defended cell and its control make their contexts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from firstdrop import paths
from firstdrop.cells import Cell, Reading, Treatment
from firstdrop.defences.choosing import Positions, best_first, chosen_positions
from firstdrop.defences.function import UserFunction
from firstdrop.defences.method import LARGEST_GAP, Method
from firstdrop.defences.readings import FRAME_TOKENS
from firstdrop.hashing import seed_of, shuffled
from firstdrop.jobs import log

if TYPE_CHECKING:
    from firstdrop.contexts.context import Context
    from firstdrop.contexts.slots import Slots

# For a question that a defence's prompt repeats.
REPEAT_TOKENS = 512
# The most passages that an account names.
ACCOUNTED = 20


def _numbers(positions: Sequence[int] | Positions) -> str:
    more = f" and {len(positions) - ACCOUNTED} more" if len(positions) > ACCOUNTED else ""
    return ", ".join(str(at + 1) for at in positions[:ACCOUNTED]) + more or "none"


def _ranking_account(
    ranker: str, whole: Context, scores: NDArray[np.float64], kept: Positions
) -> str:
    """The best passages and the golds, with their scores. Passages are counted from 1."""
    ranked, is_gold = best_first(scores), whole.is_gold
    kinds = np.select([is_gold, whole.is_hard], ["gold", "hard"], "weak")
    ranks = np.flatnonzero((np.arange(len(ranked)) < ACCOUNTED) | is_gold[ranked])
    lines = [
        f"{rank + 1:5}. passage {at + 1} ({kinds[at]}): {scores[at]:.3f}"
        for rank, at in zip(ranks, ranked[ranks], strict=True)
    ]
    ending = f"Kept, in this order: {_numbers(kept)}."
    return "\n".join([f"{ranker} ranked {len(whole)} passages:", *lines, ending])


@dataclass(frozen=True)
class Defence:
    """A method, with the files that it names. `template` is the text of its prompt, if it has one."""

    name: str
    method: Method
    function: UserFunction | None
    template: str | None
    reading: Reading | None
    # The usual size of a passage, for the estimate.
    passage_tokens: float

    def scores_file(self, cell: Cell) -> str | None:
        ranker = self.method.ranker
        return paths.scores(ranker, cell.model, cell.dataset, cell.length) if ranker else None

    def kept_tokens(self, full: float) -> float:
        """How much a gap or a function keeps is not known beforehand, so all of it is counted."""
        keep = self.method.keep
        count = keep if isinstance(keep, int) else math.inf
        return min(full, FRAME_TOKENS + count * self.passage_tokens)


@dataclass(frozen=True)
class Defended(Treatment):
    """The sweep's context, after a defence. That sees the question and the passages, and no more."""

    # What it keeps is often the gold alone, which is a control.
    borrows_from = "controls"

    mix: str
    percent: float
    defence: Defence

    @property
    def reading(self) -> Reading | None:
        return self.defence.reading

    @property
    def sources(self) -> tuple[str, ...]:
        return self.defence.function.files if self.defence.function else ()

    @property
    def headroom(self) -> int:
        template, reading = self.defence.template or "", self.reading
        extra = len(template.encode()) + (reading.extra_tokens if reading else 0)
        return REPEAT_TOKENS + extra if template or reading else 0

    def frames(self, cell: Cell) -> tuple[str, ...]:
        defence = self.defence
        return (paths.frames(cell.model, cell.dataset, defence.name),) if defence.template else ()

    def reads(self, cell: Cell) -> tuple[str, ...]:
        return tuple(filter(None, [self.defence.scores_file(cell), *self.frames(cell)]))

    def chosen(self, cell: Cell, questions: Sequence[Slots]) -> Iterator[tuple[Context, Context]]:
        """Each question's context, and the passages of it that the defence keeps, in its order."""
        from firstdrop.defences.scores import question_texts, read_scores

        method, function = self.defence.method, self.defence.function
        file = self.defence.scores_file(cell)
        scores = read_scores(file, self.mix, self.percent) if file else {}
        asked = question_texts(questions)
        for slots in questions:
            id = slots.question_id
            whole = kept = slots.at_proportion(self.mix, self.percent)
            account = []
            if file:
                own = scores[id].to_numpy()
                positions = chosen_positions(own, method.keep, method.order)
                kept = whole.taking(positions)
                account.append(_ranking_account(str(method.ranker), whole, own, positions))
            if function:
                returned = function.positions(id, asked[id], kept.texts())
                account.append(
                    f"{function} was given {len(kept)} passages, and returned {_numbers(returned)}."
                )
                kept = kept.taking(returned)
            yield whole, replace(kept, account="\n".join(account) or None)

    def contexts(self, cell: Cell, questions: Sequence[Slots]) -> Iterator[tuple[Cell, Context]]:
        defence, keep = self.defence, self.defence.method.keep
        chosen = list(self.chosen(cell, questions))
        most = max(len(whole) for whole, _ in chosen)
        if keep not in (None, LARGEST_GAP) and int(keep) >= most:
            log.warning(
                "The defence %s keeps %s passages, and a prompt of %d tokens has %d, so it drops none.",
                *(defence.name, keep, cell.length, most),
            )
        golds = [whole.is_gold.sum() for whole, _ in chosen]
        if isinstance(keep, int) and (short := sum(count > keep for count in golds)):
            log.warning(
                "The defence %s keeps %d, and %d questions have more golds than that.",
                *(defence.name, keep, short),
            )
        if emptied := sum(not len(kept) for _, kept in chosen):
            log.warning(
                "The defence %s kept no passage for %d questions at %g%% hard. They are asked with none.",
                *(defence.name, emptied, self.percent),
            )
        for _, kept in chosen:
            yield cell, kept.framed_by(defence.name) if defence.template else kept

    def prompt_tokens(self, full: int) -> float:
        kept = self.defence.kept_tokens(full)
        return self.reading.prompt_tokens(kept) if self.reading else kept

    def calls(self, full: int) -> float:
        return self.reading.calls(self.defence.kept_tokens(full)) if self.reading else 1


@dataclass(frozen=True)
class RandomCut(Treatment):
    """As many passages as a defence keeps: the gold, and others at random, in their old order."""

    borrows_from = Defended.borrows_from

    defended: Defended
    seed: int

    @property
    def sources(self) -> tuple[str, ...]:
        return self.defended.sources

    def reads(self, cell: Cell) -> tuple[str, ...]:
        return self.defended.reads(cell)

    def contexts(self, cell: Cell, questions: Sequence[Slots]) -> Iterator[tuple[Cell, Context]]:
        for whole, kept in self.defended.chosen(cell, questions):
            # One order serves every defence, so cuts of one size are one prompt, and sizes nest.
            order = shuffled(seed_of(self.seed, "random cut", whole.question_id), len(whole))
            order = order[np.argsort(~whole.is_gold[order], kind="stable")]
            yield cell, whole.taking(np.sort(order[: max(len(kept), whole.is_gold.sum())]))

    def prompt_tokens(self, full: int) -> float:
        return self.defended.defence.kept_tokens(full)
