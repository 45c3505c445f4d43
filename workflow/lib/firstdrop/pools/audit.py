"""A page for each data set that shows what its pool is made of."""

import json
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from firstdrop.markup import markdown, markdown_table
from firstdrop.pools.pool import Pool

RANKS = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000, 2000)
EXAMPLES = 5
HARDEST = 3


def _counts(heading: str, counts: dict[str, int]) -> str:
    return markdown_table([heading, "Count"], list(counts.items())) if counts else "None.\n"


def _examples(questions: pl.DataFrame, passages: pl.DataFrame) -> list[str]:
    lines = []
    for question in questions.head(EXAMPLES).iter_rows(named=True):
        lines += [
            f"### {markdown(question['question'])}\n",
            f"Answers: {markdown('; '.join(question['answers'][:5]))}\n",
            f"Gold: {markdown(question['gold_text'])}\n",
        ]
        for rank, (row, score) in enumerate(
            zip(question["hits"][:HARDEST], question["scores"], strict=False), 1
        ):
            id, title, text = map(markdown, passages.row(row))
            lines.append(f"{rank}. {title} ({id}, score {score:.1f}): {text}")
        lines.append("")
    return lines


def write_audit(
    label: str, pool: Pool, question_audit: Path, leak_files: Sequence[str], target: Path
) -> None:
    questions = pool.questions()
    read = json.loads(question_audit.read_text())
    removed = dict(pool.summary["removed"])
    if leak_files:
        leaks = pl.read_parquet(list(leak_files))
        removed["gives the answer in other words"] = int(leaks["leaking"].list.len().sum())
        removed["no readable leak verdict"] = int(leaks["unscored"].list.len().sum())
    depths = questions["hits"].list.len()
    at_rank = {
        rank: questions["scores"].list.get(rank - 1, null_on_oob=True).drop_nulls()
        for rank in RANKS
    }
    counts = {
        "Usable": read["usable"],
        "Pooled, from the start of their order": len(questions),
        "Pooled, with an answer in their own text": questions["answer_in_question"].sum(),
    }
    lines = [
        f"# Pool audit: {markdown(label)}\n",
        _counts("Questions", counts),
        "## Questions left out\n",
        _counts("Cause", read["left_out"] | pool.summary["left_out"]),
        "## Valid hits for each question\n",
        markdown_table(
            ["Fewest", "Median", "Most"], [(depths.min(), depths.median(), depths.max())]
        ),
        "## Hits removed\n",
        _counts("Filter", removed),
        "## Retrieval score by rank among valid hits\n",
        markdown_table(
            ["Rank", "Questions", "Lower quartile", "Median", "Upper quartile"],
            [
                (rank, len(scores), *(f"{scores.quantile(q):.2f}" for q in (0.25, 0.5, 0.75)))
                for rank, scores in at_rank.items()
                if len(scores)
            ],
        ),
        "## The hardest distractors of a few questions, before any leak filter\n",
        *_examples(questions, pool.passages("id", "title", "text")),
    ]
    target.write_text("\n".join(lines), encoding="utf-8")
