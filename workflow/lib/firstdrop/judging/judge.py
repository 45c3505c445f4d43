"""Score replies with the configured judge."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from firstdrop.cells import Cell
from firstdrop.config.schema import Judge as Settings
from firstdrop.engines.chat import fill
from firstdrop.engines.model import Setup
from firstdrop.engines.verdicts import Arbiter, fenced
from firstdrop.judging.matcher import substring_match, word_match
from firstdrop.paths import STORE

WORDS = ("CORRECT", "INCORRECT")


@dataclass(frozen=True)
class Judge:
    settings: Settings
    setup: Setup | None = None
    template: str = ""

    def _ask_model(self, setup: Setup, rows: pl.DataFrame, partition: str) -> list[bool | None]:
        messages = [
            fill(
                self.template,
                gold=fenced(gold),
                question=fenced(question),
                answers=fenced(json.dumps(answers, ensure_ascii=False)),
                reply=fenced(reply),
            )
            for gold, question, answers, reply in rows.select(
                "gold_text", "question", "answers", "answer"
            ).iter_rows()
        ]
        arbiter = Arbiter(setup, STORE, "verdicts", partition, WORDS)
        ids = rows["question_id"].to_list() if "question_id" in rows.columns else None
        verdicts = arbiter.decide(messages, "Verdicts", ids)
        arbiter.require_readable(verdicts, self.settings.max_unscored, "judge.max_unscored")
        return verdicts

    def score(self, rows: pl.DataFrame, partition: str) -> pl.DataFrame:
        """Adds `correct` and `substring_match` to rows of gold_text, question, answers and answer."""
        replies, answers = rows["answer"].to_list(), rows["answers"].to_list()
        substring = list(map(substring_match, replies, answers, strict=True))
        correct: Sequence[bool | None]
        if self.setup:
            correct = self._ask_model(self.setup, rows, partition)
        else:
            correct = (
                substring
                if self.settings.name == "substring"
                else word_match(replies, answers, rows["question"].to_list())
            )
        return rows.with_columns(
            correct=pl.Series(correct, dtype=pl.Boolean),
            substring_match=pl.Series(substring, dtype=pl.Boolean),
        )


def _questions(cell: Cell) -> pl.DataFrame:
    """Outside a pool, a question may have no gold, and the judge then sees no passage."""
    gold = pl.col("gold").list.eval(pl.element().struct.field("text")).list.join("\n")
    columns = ("question_id", "question", "answers")
    questions = pl.scan_parquet(cell.question_file, glob=False)
    return questions.select(*columns, gold_text="gold_text" if cell.uses_pool else gold).collect()


def judge_cells(judge: Judge, cells: Sequence[Cell]) -> None:
    """A reply with no final answer is left unscored."""
    dataset = cells[0].dataset
    generations = [pl.read_parquet(cell.path("generations")) for cell in cells]
    questions = _questions(cells[0])
    key = ["question_id", "answer"]
    distinct = pl.concat(generations).select(key).drop_nulls().unique(maintain_order=True)
    scored = judge.score(distinct.join(questions, on="question_id", maintain_order="left"), dataset)
    for cell, rows in zip(cells, generations, strict=True):
        verdicts = rows.join(
            scored.select(*key, "correct", "substring_match"),
            on=key,
            how="left",
            maintain_order="left",
        )
        verdicts.with_columns(judge=pl.lit(judge.settings.name)).write_parquet(
            cell.path("judgments")
        )
