"""One question's replies in the browser, each with the passages that its prompt showed."""

import json
import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from firstdrop.contexts.kinds import Kind
from firstdrop.pools.pool import Pool
from firstdrop.report.statements import Row

MAX_CHARACTERS = 1500
MAX_ANSWERS = 10
# A prompt of up to this many passages is short: the browser lists them all.
SHORT = 40
LETTERS = {Kind.GOLD: "G", Kind.HARD: "H", Kind.RANDOM: "r", Kind.EASY: "f"}

# A passage as a row of the pool and the number of its words that are shown, or as its text.
Key = tuple[int, int] | str


class Passages(NamedTuple):
    """A prompt's passages, in its order."""

    letters: str
    keys: Sequence[Key]

    @classmethod
    def of(cls, context: Row) -> Passages:
        """From a row of a contexts file. Where that has texts, A holds the answer and o does not."""
        kinds = context["kinds"]
        if "texts" in context:
            return cls("".join("A" if k == Kind.GOLD else "o" for k in kinds), context["texts"])
        keys = list(zip(context["passages"], context["words"], strict=True))
        return cls("".join(map(LETTERS.__getitem__, kinds)), keys)

    @property
    def is_short(self) -> bool:
        """Texts as they were retrieved are listed however many there are."""
        return len(self.keys) <= SHORT or isinstance(self.keys[0], str)

    def without(self, other: Passages) -> Passages:
        gone = set(other.keys)
        left = [at for at, key in enumerate(self.keys) if key not in gone]
        return Passages("".join(self.letters[at] for at in left), [self.keys[at] for at in left])

    def outline(self) -> str:
        """A long prompt in `SHORT` marks: the gold for a stretch that has it, or else its first."""
        ends = [len(self.letters) * at // SHORT for at in range(SHORT + 1)]
        stretches = (self.letters[ends[at] : ends[at + 1]] for at in range(SHORT))
        return "".join("G" if "G" in stretch else stretch[0] for stretch in stretches)


class Question:
    """Gathers a question's replies. A passage's text is kept once, however many prompts show it."""

    def __init__(self, about: Row, sources: dict[str, set[int]]) -> None:
        """`sources` has, for a wrong reply, the rows of the pool that it was traced to."""
        self._about, self._sources = about, sources
        self._replies: list[Row] = []
        self._numbers: dict[Key, int] = {}

    def _number(self, key: Key) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def _listed(self, passages: Passages, without_text: str) -> Row:
        numbers = [
            None if letter in without_text else self._number(key)
            for letter, key in zip(*passages, strict=True)
        ]
        return {"kinds": passages.letters, "passages": numbers}

    def _prompt(self, passages: Passages, before: Passages | None) -> Row:
        letters = passages.letters
        if passages.is_short:
            # Random passages are half of the text, and matter only where something chose them.
            prompt = self._listed(passages, "f" if before else "fr")
        else:
            counts = [len(letters), *map(letters.count, "Hr"), letters.find("G") + 1]
            prompt = {"kinds": passages.outline(), "long": counts}
        if before:
            gone = before.without(passages)
            dropped = {"of": len(before.keys), "count": len(gone.keys), "gold": "G" in gone.letters}
            prompt["dropped"] = dropped | (self._listed(gone, "f") if before.is_short else {})
        return prompt

    def add(
        self, cell: int, row: Row, passages: Passages, before: Passages | None, is_changed: bool
    ) -> None:
        text = row["text"] or ""
        reply = {"cell": cell, "correct": row["correct"], "text": text[:MAX_CHARACTERS]}
        flags = {"cutOff": row["finish_reason"] == "length", "changed": is_changed}
        reply |= {name: True for name, is_set in flags.items() if is_set}
        if row["correct"] is False and (sources := self._sources.get(text)):
            hard = (key for letter, key in zip(*passages, strict=True) if letter == "H")
            if source := next((key for key in hard if key[0] in sources), None):
                reply["repeats"] = self._number(source)
        self._replies.append(reply | self._prompt(passages, before))

    def _texts(self, pool: Pool) -> list[str]:
        texts: dict[Any, str] = {}
        if in_pool := [key for key in self._numbers if not isinstance(key, str)]:
            rows, counts = np.array(in_pool, np.int64).T
            texts = dict(zip(in_pool, pool.texts(rows, counts), strict=True))
        return [texts.get(key, str(key)).strip() for key in self._numbers]

    def as_json(self, pool: Pool) -> str:
        about, id = self._about, self._about["question_id"]
        question = {
            "id": id,
            "argument": shlex.join(["--", id] if id.startswith("-") else [id]),
            "question": about["question"],
            "answers": about["answers"][:MAX_ANSWERS],
            "gold": about.get("gold_text"),
            "flagged": about.get("answer_in_question"),
            "replies": self._replies,
            "passages": self._texts(pool),
        }
        return json.dumps(question, ensure_ascii=False, separators=(",", ":"))
