"""The paper's own values: drawn as its figures, and set beside ours."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from firstdrop.config.schema import Config
from firstdrop.experiments.outputs import Figure, Files, Rows, Table
from firstdrop.project import ROOT
from firstdrop.report.columns import Column, Unit

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure as Drawing

VALUES = Files((str(ROOT / "resources" / "published_accuracy.csv"),))
PAPER_DATASETS = {"nq", "triviaqa", "popqa", "hotpotqa"}
# Hugging Face's names, and the paper's.
PAPER_MODELS = {
    "Llama-3.2-1B-Instruct": "Llama-3.2-1B-Instruct",
    "Llama-3.1-8B-Instruct": "Llama-3.1-8B-Instruct",
    "Qwen2.5-7B-Instruct": "Qwen2.5-7B-Instruct",
    "Qwen3-Next-80B-A3B-Instruct": "Qwen3-Next-80B-Instruct",
}


def paper_names(config: Config) -> dict[str, str]:
    """For each of the grid's models that the paper has too, its name there."""
    ids = {name: config.models[name].id.rstrip("/").split("/")[-1] for name in config.grid.models}
    return {name: PAPER_MODELS[id] for name, id in ids.items() if id in PAPER_MODELS}


def comparison(config: Config, sweep: Rows) -> Table:
    names = paper_names(config)
    return Table(
        "beside_published",
        "Beside the paper's values",
        "Each point that the paper has too, with its published accuracy.",
        partial(_beside_published, sweep, VALUES, names),
        columns=(
            "n",
            "accuracy",
            Column("published", "Published accuracy", Unit.SHARE),
            Column("difference", "Ours less theirs", Unit.POINTS),
        ),
        is_default=bool(names and PAPER_DATASETS & set(config.grid.datasets)),
    )


def figures() -> list[Figure]:
    """They belong to no experiment, and depend on no setting."""
    return [
        Figure(
            "published/fig2",
            "The paper's Figure 2",
            "The paper's accuracy at 128K against the share of hard distractors.",
            partial(_draw_accuracy, VALUES),
        ),
        Figure(
            "published/fig3",
            "The paper's Figure 3",
            "The drop ratios that follow from the paper's tables.",
            partial(_draw_drop_ratios, VALUES),
        ),
    ]


def _read(values: Files) -> pl.DataFrame:
    from firstdrop.analysis.paper_tables import published_accuracy

    return published_accuracy(Path(values.paths[0]))


def _source(table: pl.DataFrame) -> str:
    return (
        'Published values from "The First Drop of Ink", Tables 2 to 5; not measured here.'
        " {model}, {dataset}, {mix}, 128K, {hard_percent}% is {note}."
    ).format(**table.drop_nulls("note").row(0, named=True))


def _beside_published(sweep: Rows, values: Files, names: Mapping[str, str]) -> pl.DataFrame:
    from firstdrop.analysis.paper_tables import beside_published

    return beside_published(sweep.read(), _read(values), names)


def _draw_accuracy(values: Files) -> Drawing:
    from firstdrop.figures.curves import draw_accuracy

    table = _read(values)
    shown = table.filter(table["length"] == 131072, ~table["model"].str.contains("-1B-"))
    return draw_accuracy(shown, _source(table))


def _draw_drop_ratios(values: Files) -> Drawing:
    from firstdrop.analysis.paper_tables import published_drop_ratios
    from firstdrop.figures.ratios import draw_drop_ratios

    table = _read(values)
    return draw_drop_ratios(published_drop_ratios(table), _source(table))
