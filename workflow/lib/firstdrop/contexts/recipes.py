"""The one description of a prompt that serves every experiment: which slots are hard, and which stay."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firstdrop.config.cells import Cell, hard_count
from firstdrop.config.schema import Filtering
from firstdrop.contexts.layout import GOLD_TURN
from firstdrop.contexts.tokens import TokenizedPool
from firstdrop.engines.base import Prompt
from firstdrop.hashing import token_digest
from firstdrop.ragged import Ragged

Layout = dict[str, NDArray[np.int32]]


class Kind(IntEnum):
    GOLD = 0
    HARD = 1
    RANDOM = 2
    EASY = 3


class Choice(NamedTuple):
    """The first `hard` slots in turn show their hard passage, and the last `weak` their weak one."""

    hard: int
    weak: int
    mix: str = "easy"
    gold: bool = True


SCHEMA = pl.Schema(
    {
        "question_id": pl.String(),
        "model": pl.String(),
        "dataset": pl.String(),
        "arm": pl.String(),
        "length": pl.Int32(),
        "level": pl.Float64(),
        "temperature": pl.Float64(),
        "prompt_hash": pl.String(),
        "prompt_tokens": pl.Int32(),
        "slots": pl.Int32(),
        "hard_count": pl.Int32(),
        "gold_offset": pl.Int32(),
        "passages": pl.List(pl.Int32),
        "words": pl.List(pl.Int32),
        "tokens": pl.List(pl.Int32),
        "kinds": pl.List(pl.Int8),
    }
)
RECIPE = ("passages", "words", "tokens", "kinds")


def at_proportion(mix: str, percent: float, slots: int) -> Choice:
    hard = hard_count(percent, slots)
    return Choice(hard, slots - hard, mix)


def choice_for(cell: Cell, slots: int, filtering: Filtering | None) -> Choice:
    if cell.experiment == "controls":
        return Choice(0, 0, gold=cell.arm == "gold-only")
    if filtering is None:
        return at_proportion(cell.arm, cell.level, slots)
    kept = round(slots * filtering.remaining[int(cell.level)] / filtering.remaining[0])
    if cell.experiment == "reduction":
        return at_proportion(filtering.reduction_mix, float(cell.arm.removeprefix("hard-")), kept)
    if cell.arm == "filter-hard":
        weak = at_proportion("random", filtering.majority, slots).weak
        return Choice(max(kept - weak, 0), weak, "random")
    hard = hard_count(100 - filtering.majority, slots)
    return Choice(hard, max(kept - hard, 0), "random")


def read_layouts(file: str | Path, questions: int | None = None) -> dict[str, Layout]:
    table = pl.read_parquet(file, n_rows=questions)
    return {
        id: {name: table[name][row].to_numpy() for name in table.columns[1:]}
        for row, id in enumerate(table["question_id"])
    }


def slot_count(layouts: dict[str, Layout]) -> int:
    return int(next(iter(layouts.values()))["turn"].max()) + 1


def recipe(
    tokens: TokenizedPool, question_id: str, layout: Layout, choice: Choice
) -> dict[str, Any]:
    turns = layout["turn"]
    is_gold = turns == GOLD_TURN
    is_hard = ~is_gold & (turns < choice.hard)
    kept = np.flatnonzero(is_hard | (turns > turns.max() - choice.weak) | (is_gold & choice.gold))
    passages = np.where(is_hard, layout["hard"], layout[choice.mix])[kept]
    words = np.where(is_hard, layout["hard_words"], layout[f"{choice.mix}_words"])[kept]
    kinds = np.where(is_gold, Kind.GOLD, np.where(is_hard, Kind.HARD, Kind[choice.mix.upper()]))[
        kept
    ]
    sizes = layout["tokens"][kept]
    ids = tokens.ids(question_id, passages, words)
    head = len(tokens.frames[question_id].head)
    return {
        "question_id": question_id,
        "prompt_hash": token_digest(ids),
        "prompt_tokens": len(ids),
        "slots": choice.hard + choice.weak,
        "hard_count": choice.hard,
        "gold_offset": head + int(sizes[: is_gold[kept].argmax()].sum()) if choice.gold else None,
        "passages": pl.Series(passages),
        "words": pl.Series(words),
        "tokens": pl.Series(sizes),
        "kinds": pl.Series(kinds.astype(np.int8)),
    }


def contexts_table(rows: Iterable[dict[str, Any]]) -> pl.DataFrame:
    rows = list(rows)
    return pl.DataFrame({name: [row[name] for row in rows] for name in SCHEMA}, schema=SCHEMA)


def write_contexts(
    tokens: TokenizedPool,
    layouts: dict[str, Layout],
    cells: Sequence[Cell],
    filtering: Filtering | None,
) -> None:
    for cell in cells:
        choice = choice_for(cell, slot_count(layouts), filtering)
        contexts_table(
            cell.plain() | recipe(tokens, id, layout, choice) for id, layout in layouts.items()
        ).write_parquet(cell.path("contexts"))


def prompts_of(tokens: TokenizedPool, contexts: pl.DataFrame) -> Iterator[Prompt]:
    passages, words = Ragged.of(contexts["passages"]), Ragged.of(contexts["words"])
    for row, (id, key) in enumerate(contexts.select("question_id", "prompt_hash").iter_rows()):
        span = slice(passages.starts[row], passages.starts[row] + passages.sizes[row])
        parts = (id, passages.values[span], words.values[span])
        yield Prompt(key, partial(tokens.ids, *parts), partial(tokens.message, *parts))
