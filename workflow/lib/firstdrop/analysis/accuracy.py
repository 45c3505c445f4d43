"""Accuracy for each cell, and the drop ratio for each curve."""

from collections.abc import Sequence

import polars as pl

from firstdrop.analysis.outcomes import (
    AT_BEST,
    AT_WORST,
    CELL,
    CURVE,
    FLAGS,
    curves,
    named,
    table_of,
)
from firstdrop.analysis.statistics import drop_ratio, paired_difference, wilson


def accuracy_by(rows: pl.DataFrame, keys: Sequence[str], *more: pl.Expr) -> pl.DataFrame:
    """`n` counts scored replies. An unscored one is never taken as wrong."""
    table = rows.group_by(keys, maintain_order=True).agg(
        pl.col("correct").count().cast(pl.Int64).alias("n"),
        pl.col("correct").mean().alias("accuracy"),
        pl.col("correct").null_count().alias("unscored"),
        *more,
        pl.col("judge", *FLAGS).first(),
    )
    table = table.with_columns(**wilson(pl.col("accuracy"), pl.col("n")))
    first = [*keys, "n", "accuracy", "low", "high"]
    return table.select(*first, pl.exclude(first))


def accuracy_table(rows: pl.DataFrame, also_by: Sequence[str] = ()) -> pl.DataFrame:
    table = accuracy_by(
        rows,
        [*also_by, *CELL, "actual_proportion"],
        pl.col("substring_match").mean().alias("substring_accuracy"),
        (pl.col("finish_reason") == "length").sum().alias("cut_off"),
        pl.col("prompt_tokens").mean(),
        pl.col("slots", "hard_count", "rope").first(),
        AT_WORST.mean().alias("at_worst"),
        AT_BEST.mean().alias("at_best"),
    )
    ordered = table.with_row_index().sort(pl.min("index").over(*also_by, *CURVE), "proportion")
    return ordered.drop("index")


def drop_ratio_table(rows: pl.DataFrame) -> pl.DataFrame:
    table = []
    for curve in curves(rows):
        at_0, at_10, at_100 = curve.paired(0, 10, 100)
        ratio = drop_ratio(at_0, at_10, at_100)
        shares = dict(zip(curve.proportions, curve.shares.tolist(), strict=True))
        ends = curve.paired(0, 100)
        table.append(
            {
                **curve.labels,
                "drop_ratio": ratio.value,
                "low": ratio.low,
                "high": ratio.high,
                "linear_baseline": shares.get(10),
                "n": len(at_0 if 10 in shares else ends[0]),
                **named("total_drop", paired_difference(*ends)),
                "judge": rows["judge"][0],
            }
        )
    return table_of(table)


def dataset_label(row: dict[str, object]) -> str:
    marks = {"synthetic": "synthetic", "model_written": "model-written"}
    said = ", ".join(mark for flag, mark in marks.items() if row.get(flag))
    return f"{row['dataset']} ({said})" if said else str(row["dataset"])


def length_label(row: dict[str, object]) -> str:
    length = int(str(row["length"]))
    text = f"{length // 1024}K" if length % 1024 == 0 else f"{length:,}"
    return "≈" + text if row.get("approximate_length") else text


def curve_label(row: dict[str, object]) -> str:
    return f"{row['model']} on {dataset_label(row)}, {row['mix']} mix, {length_label(row)} tokens"
