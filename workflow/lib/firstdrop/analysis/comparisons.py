"""Accuracy set against the controls, the gold's depth and other models."""

from itertools import combinations

import polars as pl

from firstdrop.analysis.accuracy import accuracy_by, accuracy_table
from firstdrop.analysis.outcomes import CELL, CURVE, named, table_of
from firstdrop.analysis.statistics import paired_difference

DEPTH_BINS = 5
PLACE = ["model", "dataset", "length"]


def controls_table(controls: pl.DataFrame) -> pl.DataFrame:
    return accuracy_by(controls.rename({"mix": "control"}), [*PLACE, "control"])


def beyond_memory_table(sweep: pl.DataFrame, controls: pl.DataFrame) -> pl.DataFrame:
    """The sweep, on the questions that the model got wrong with no passages."""
    unknown = controls.filter(pl.col("mix") == "closed-book", ~pl.col("correct"))
    return accuracy_table(
        sweep.join(unknown, on=[*PLACE, "question_id"], how="semi", maintain_order="left")
    )


def gold_depth_table(sweep: pl.DataFrame) -> pl.DataFrame:
    """By the fifth of the prompt in which the first gold passage starts."""
    fifth = (DEPTH_BINS * pl.col("gold_offset") // pl.col("prompt_tokens")).cast(pl.Int64)
    binned = sweep.with_columns(
        depth_from=100 // DEPTH_BINS * fifth, depth_to=100 // DEPTH_BINS * (fifth + 1)
    )
    return accuracy_by(binned, [*CELL, "depth_from", "depth_to"]).sort(*CELL, "depth_from")


def model_comparison_table(sweep: pl.DataFrame) -> pl.DataFrame:
    """Each model's accuracy less another's, on the questions scored for both."""
    keys = [*CELL[1:], "question_id"]
    scored = sweep.drop_nulls("correct").select(
        "model", *keys, "synthetic", pl.col("correct").cast(pl.Float64)
    )
    rows = []
    for first, second in combinations(scored.partition_by("model"), 2):
        both = first.join(second, on=keys, suffix="_other", maintain_order="left")
        for cell in both.partition_by(CELL[1:]):
            difference = paired_difference(
                cell["correct"].to_numpy(), cell["correct_other"].to_numpy()
            )
            labels = cell.select(
                "model", pl.col("model_other").alias("other_model"), *CELL[1:], "synthetic"
            )
            rows.append(
                {**labels.row(0, named=True), "n": len(cell), **named("difference", difference)}
            )
    columns = [CURVE[0], "other_model", *CELL[1:], "n", *named("difference", [None] * 3)]
    return table_of(rows, columns)
