"""Cells: the conditions under which every question is asked, and how each makes its contexts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from firstdrop import paths

if TYPE_CHECKING:
    from firstdrop.contexts.context import Context
    from firstdrop.contexts.slots import Slots
    from firstdrop.generation.steps import Outcome, Reader


def number(value: float) -> str:
    """10 for 10.0, and 0.5 for 0.5."""
    return f"{value:.10f}".rstrip("0").rstrip(".")


@cache
def hard_count(percent: float, slots: int) -> int:
    """Rounded up, in exact arithmetic: in floats, 7% of 100 comes to 8."""
    return math.ceil(Fraction(number(percent)) * slots / 100)


@dataclass(frozen=True)
class Reading:
    """How the model gets from a context to an answer, where that takes more than one call."""

    @property
    def extra_tokens(self) -> int:
        """The most that one of its calls takes beyond the context's own prompt and reply."""
        return 0

    def calls(self, tokens: float) -> float:
        """For the estimate, where the context's own prompt has `tokens`."""
        raise NotImplementedError

    def prompt_tokens(self, tokens: float) -> float:
        """Likewise, over all its calls."""
        raise NotImplementedError

    def read(self, reader: Reader, contexts: Sequence[Context]) -> list[Outcome]:
        raise NotImplementedError


@dataclass(frozen=True)
class Treatment:
    """How a cell makes a question's context. Its fields are all the settings that this takes."""

    # The store keeps replies apart by length. Prompts that are the same at any length say where.
    partition: ClassVar[str | None] = None
    # Another one, which may hold some of its prompts already.
    borrows_from: ClassVar[str | None] = None

    def context(self, slots: Slots) -> Context:
        raise NotImplementedError

    def contexts(self, cell: Cell, questions: Sequence[Slots]) -> Iterator[tuple[Cell, Context]]:
        """The rows of the cell's file, each with the cell whose labels it bears."""
        return ((cell, self.context(slots)) for slots in questions)

    def reads(self, cell: Cell) -> tuple[str, ...]:
        """The results that it needs, besides the layout."""
        return ()

    def frames(self, cell: Cell) -> tuple[str, ...]:
        """The files of the other prompts that frame its contexts."""
        return ()

    @property
    def sources(self) -> tuple[str, ...]:
        """The user's files that it reads. A field must hold their stamp."""
        return ()

    @property
    def reading(self) -> Reading | None:
        return None

    @property
    def headroom(self) -> int:
        """The tokens that it may take beyond the length, where the model's window has them."""
        return 0

    def prompt_tokens(self, full: int) -> float:
        """For the estimate, where a prompt that keeps all its passages has `full` tokens."""
        return full

    def calls(self, full: int) -> float:
        """For the estimate: the calls that `prompt_tokens` are spread over."""
        return 1


@dataclass(frozen=True)
class AtProportion(Treatment):
    """All the slots, of which `percent` are hard."""

    mix: str
    percent: float

    def context(self, slots: Slots) -> Context:
        return slots.at_proportion(self.mix, self.percent)


class Condition(NamedTuple):
    """A cell, apart from its model, data set and length.

    `arm` names a curve and `level` a point on it: in the sweep, the mix and the proportion.
    `variant` tells apart curves that have the same arm, and `temperature` is that of attention.
    """

    arm: str
    level: float
    treatment: Treatment
    variant: str = ""
    temperature: float = 1.0


@dataclass(frozen=True)
class Cell:
    """A condition for one model, data set and length. Its files have a row for each question."""

    # If not, its contexts file holds whole prompts, and its questions need have no gold.
    uses_pool: ClassVar[bool] = True

    folder: str  # its experiment's, in results/
    model: str
    dataset: str
    length: int
    condition: Condition

    @cached_property
    def name(self) -> str:
        arm, level = self.condition[:2]
        return f"{self.model}/{self.dataset}/{arm}/{self.length}/{number(level)}"

    @cached_property
    def prefix(self) -> str:
        return "".join(f"{part}/" for part in (self.folder, self.condition.variant) if part)

    @property
    def label(self) -> str:
        """Names a rule that starts with this cell. Such a rule serves every data set."""
        arm, level = self.condition[:2]
        return f"{self.prefix}{self.model}/{self.length}/{arm}-{number(level)}"

    @property
    def reads(self) -> tuple[str, ...]:
        return self.condition.treatment.reads(self)

    @property
    def question_file(self) -> str:
        return (paths.pool_questions if self.uses_pool else paths.questions)(self.dataset)

    def path(self, stage: str) -> str:
        return paths.cell(self.prefix, stage, self.name)

    def labels(self) -> dict[str, Any]:
        """The columns that say, in each of its rows, which cell that is."""
        arm, level, _, variant, temperature = self.condition
        return {
            "model": self.model,
            "dataset": self.dataset,
            "arm": arm,
            "length": self.length,
            "level": float(level),
            "temperature": float(temperature),
            "variant": variant,
        }
