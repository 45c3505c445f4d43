from itertools import product

import numpy as np
import polars as pl
import pytest
from simulated import PROPORTIONS, budget_outcomes, judged_rows, paired_outcomes
from support import ROOT, config_with

from firstdrop.analysis.accuracy import accuracy_table, drop_ratio_table
from firstdrop.analysis.comparisons import beyond_memory_table, model_comparison_table
from firstdrop.analysis.fit import fit_tables
from firstdrop.analysis.margins import cell_margins, with_curve_gaps
from firstdrop.analysis.outcomes import on_common_questions, table_of
from firstdrop.analysis.paper_tables import (
    beside_published,
    model_table,
    published_accuracy,
    published_drop_ratios,
    write_formats,
)
from firstdrop.analysis.statistics import drop_ratio
from firstdrop.analysis.summary import summary_text
from firstdrop.analysis.theory import Competition
from firstdrop.attention.spans import FEATURES
from firstdrop.budget.design import standing
from firstdrop.budget.posterior import GridPoints, infer
from firstdrop.budget.settings import Budget
from firstdrop.markup import write_csv

SETTINGS = config_with()
PUBLISHED = published_accuracy(ROOT / "resources/published_accuracy.csv")


def lemma(p):
    return 0.3 + 0.5 * (1 - p) / (1 + 18 * p)


@pytest.mark.parametrize(("drop", "ratio"), list(product([0.08, 0.15, 0.3], [0.1, 0.55, 0.9])))
def test_the_drop_ratios_interval_covers_the_truth(drop, ratio):
    chance = np.random.default_rng(0)
    studies = [
        drop_ratio(*paired_outcomes(chance, [0.7, 0.7 - ratio * drop, 0.7 - drop], 200))
        for _ in range(4000)
    ]
    covered = [study.low <= ratio <= study.high for study in studies if study.low is not None]
    assert len(covered) > 1500 and 0.93 <= np.mean(covered) <= 0.975


def test_unscored_replies_are_counted_and_never_wrong():
    rows = judged_rows(lambda p: 1.0, questions=12, proportions=[0, 10, 100], slots=7)
    rows = rows.with_columns(
        correct=pl.when(
            (pl.col("proportion") != 10) | ~pl.col("question_id").is_in(["q0", "q1"])
        ).then(True)
    )
    cell = accuracy_table(rows).row(1, named=True)
    assert (cell["n"], cell["unscored"], cell["accuracy"], round(cell["low"], 4)) == (
        10,
        2,
        1,
        0.7225,
    )
    (curve,) = drop_ratio_table(rows).to_dicts()
    assert (curve["n"], curve["drop_ratio"], curve["low"]) == (10, None, None)
    assert curve["linear_baseline"] == pytest.approx(1 / 7)


def test_the_fit_finds_a_known_curve_and_its_tolerance():
    (fit,) = fit_tables(judged_rows(lemma, 3000), SETTINGS.analysis)[0].to_dicts()
    assert fit["method"] == "fit" and fit["line_p"] < 0.01
    assert fit["half_damage_low"] < 100 / (2 + 18) < fit["half_damage_high"] <= 10
    assert (
        fit["tolerance_low"] < 100 * 0.1 / (1 + 18 * 0.9) < fit["tolerance_high"]
        and fit["tolerance_count"] == 0
    )


def test_a_cliff_is_interpolated_and_a_line_is_seldom_called_bent():
    (cliff,) = fit_tables(judged_rows(lambda p: 0.8 if p < 0.3 else 0.3, 400), SETTINGS.analysis)[
        0
    ].to_dicts()
    assert cliff["method"] == "interpolation" and 25 < cliff["half_damage"] < 35
    lines = pl.concat(
        judged_rows(lambda p: 0.8 - 0.3 * p, seed=seed, length=seed) for seed in range(150)
    )
    fits = fit_tables(lines, SETTINGS.analysis.model_copy(update={"bootstrap": 200}))[0]
    assert 0.005 < (fits["line_p"] < 0.05).mean() < 0.1 and (fits["shape_p"] < 0.05).mean() < 0.1


def test_the_summary_counts_the_questions_of_a_curve_that_has_no_drop_ratio():
    rows = judged_rows(lemma, 37, proportions=[0, 100])
    line = summary_text(accuracy_table(rows), drop_ratio_table(rows)).splitlines()[-1]
    assert " 37 " in line and line.endswith("needs 0, 10 and 100%")
    assert drop_ratio_table(rows)["n"].to_list() == [37]


def test_models_are_compared_on_the_questions_in_common():
    rows = pl.concat(
        [judged_rows(lambda p: 0.8, 300), judged_rows(lambda p: 0.5, 200, model="weaker")]
    )
    table = model_comparison_table(rows)
    assert set(table["n"]) == set(accuracy_table(on_common_questions(rows))["n"]) == {200}
    assert (table["difference_low"] > 0.1).all()


def test_questions_answered_from_memory_are_left_out_of_their_curve():
    closed_book = judged_rows(lambda p: 0.3, proportions=[0], mix="closed-book", seed=1)
    assert set(beyond_memory_table(judged_rows(lemma), closed_book)["n"]) == {
        200 - closed_book["correct"].sum()
    }


def test_the_theory_gives_the_papers_values():
    figure_1 = Competition.from_margins(9 - 1, 9 - 8, 100)
    assert [round(figure_1.gold_attention(p), 3) for p in (0, 0.1)] == [0.968, 0.212]
    measured = Competition.from_margins(8, 8 - 5.83, 10**9, gold_tokens=120)
    assert (round(measured.b / measured.a), round(measured.hard_share(0.1), 2)) == (340, 0.97)
    assert measured.large_context(0.3) == pytest.approx(measured.gold_attention(0.3), rel=1e-4)
    step = 1e-6
    assert figure_1.slope(0.2) == pytest.approx(
        (figure_1.gold_attention(0.2 + step) - figure_1.gold_attention(0.2)) / step, rel=1e-3
    )
    assert figure_1.curvature(0.2) == pytest.approx(
        (figure_1.slope(0.2 + step) - figure_1.slope(0.2)) / step, rel=1e-3
    )
    # Against a softmax written out: 2 gold tokens, 3 hard, 7 weak and 4 others.
    weights = np.exp([9] * 2 + [8] * 3 + [1] * 7 + [5] * 4)
    assert Competition.from_margins(8, 1, 10, 2, 4, 4).gold_attention(0.3) == pytest.approx(
        weights[:2].sum() / weights.sum()
    )


def test_the_published_tables_give_the_papers_drop_ratios():
    ratios = published_drop_ratios(PUBLISHED).filter(dataset="nq", mix="easy", length=131072)
    found = dict(ratios.select("model", pl.col("drop_ratio").round(3)).iter_rows())
    assert (len(PUBLISHED), found["Llama-3.1-8B-Instruct"], found["Qwen2.5-7B-Instruct"]) == (
        2304,
        0.580,
        0.634,
    )
    ours = judged_rows(lemma, dataset="nq", length=131072).cast({"length": pl.Int32})
    assert beside_published(ours, PUBLISHED, {"m": "Llama-3.1-8B-Instruct"})["published"][
        :2
    ].to_list() == [0.87, 0.855]


def test_heads_are_chosen_on_the_first_quarter_and_measured_on_the_rest():
    cell = judged_rows(lemma, 8, proportions=[0]).with_columns(
        layers=[0, 3],
        skipped_layers=[1, 2],
        tokens_gold=10,
        tokens_hard=0,
        tokens_weak=100,
        tokens_other=10,
    )
    features = {name: np.zeros((8, 4)) for name in FEATURES}
    features["score_paper"][:2, 3] = features["score_paper"][2:, 0] = 1
    features["logit_gold"][:2], features["logit_gold"][2:, 3] = 99, 5
    cell = cell.with_columns(pl.Series(name, values.tolist()) for name, values in features.items())
    row = cell_margins(cell, "paper", 1)
    assert (
        row["heads"],
        row["n"],
        row["delta_weak"],
        row["delta_hard"],
        row["skipped_layers"],
    ) == ("L3H1", 6, 5, None, "1 2")


def probed_cell(gold, hard, weak, other, proportion=10):
    """One head's features, from a softmax over these logits."""
    logits = {"gold": gold, "hard": hard, "weak": weak, "other": other}
    total = sum(np.exp(values).sum() for values in logits.values())
    features = dict.fromkeys(FEATURES, 0.0)
    for group, values in logits.items():
        features[f"logit_{group}"] = np.mean(values) if values else 0.0
        features[f"mass_{group}"] = np.exp(values).sum() / total
    return judged_rows(lemma, 8, proportions=[proportion]).with_columns(
        layers=[0],
        skipped_layers=[1],
        **{name: [float(value)] for name, value in features.items()},
        **{f"tokens_{group}": len(values) for group, values in logits.items()},
    )


@pytest.mark.parametrize("sink", [0, 9, 14])
@pytest.mark.parametrize("hard", [[], [4] * 30])
def test_the_lemma_is_exact_on_even_passages_whatever_the_sink_takes(sink, hard):
    row = cell_margins(probed_cell([5] * 10, hard, [0] * 70, [sink] + [-3] * 40), "paper", 1)
    assert row["predicted_gold"] == pytest.approx(row["mass_gold"])


def test_the_lemma_can_be_wrong_beside_a_sink():
    uneven = [10] + [-2] * 29
    row = cell_margins(probed_cell([5] * 10, uneven, [0] * 70, [14] + [-3] * 40), "paper", 1)
    assert row["predicted_gold"] > 10 * row["mass_gold"]


def test_margins_give_the_papers_mean_gap_and_what_follows_from_it():
    # 0% has no gap, and a share that was probed twice counts once.
    gaps = [(0, []), (1, [8.0]), (1, [8.0]), (40, [5.39]), (90, [4.1])]
    cells = (probed_cell([9], hard, [0], [0], proportion) for proportion, hard in gaps)
    table = with_curve_gaps(pl.DataFrame([cell_margins(cell, "paper", 1) for cell in cells]))
    ((gap, b_over_a, weight),) = set(table["mean_gap", "b_over_a", "hard_weight_at_10"].rows())
    assert (round(gap, 2), round(b_over_a), round(weight, 2)) == (5.83, 340, 0.97)
    assert with_curve_gaps(table_of(table[:1].to_dicts()))["b_over_a"].to_list() == [None]


def test_names_stay_text_in_every_table_format(tmp_path):
    write_formats(
        *model_table(judged_rows(lemma, 5, model="a_b$", dataset="=50%_$&|")), tmp_path / "t"
    )
    assert "'=50%_$&|,0" in (tmp_path / "t.csv").read_text()
    assert r"=50\%\_\$\&\textbar{} & 0 &" in (tmp_path / "t.tex").read_text()
    assert r"| =50%\_\$\&\| | 0 |" in (tmp_path / "t.md").read_text()
    write_csv(
        pl.DataFrame({"text": ["@x", "+1", "-x", " =x", "ok"], "number": -1.5}), tmp_path / "c.csv"
    )
    assert (tmp_path / "c.csv").read_text().splitlines()[1:] == [
        f"{t},-1.5" for t in ("'@x", "'+1", "'-x", "' =x", "ok")
    ]


def run_budget(curves, **changes):
    shares = np.array(PROPORTIONS) / 100
    conditions, settings = (
        GridPoints(2, tuple(shares), 5),
        SETTINGS.section("budget", Budget).model_copy(update=changes),
    )
    truth = np.r_[curves[0](shares[:-1]), curves[1](shares)]
    answers = paired_outcomes(np.random.default_rng(0), truth, 2000)
    outcomes = budget_outcomes(conditions, answers, settings)
    asked = ~np.isnan(outcomes)
    error = np.abs(infer(conditions, outcomes).accuracy - truth).mean()
    return asked, error, [standing(conditions, outcomes, mix, settings) for mix in (0, 1)]


def test_budget_mode_keeps_its_ceiling_and_stops_only_for_a_reason():
    asked, error, _ = run_budget([lemma, lemma], precision=0.01)
    assert asked.sum() == SETTINGS.section("budget", Budget).max_prompts and error < 0.03
    asked, _, curves = run_budget([lemma, lemma], precision=0.15, max_prompts=9000)
    assert asked.sum() < 3000 and all(curve.is_precise for curve in curves)
    asked, _, (flat, steep) = run_budget(
        [lambda p: 0.3 + 0.02 * (p - 1), lemma], precision=0.01, small_drop=15
    )
    assert (flat.is_small, steep.is_small, flat.n) == (True, False, 100) and steep.n > 100
    assert not asked[[1, 2, 3, 4, 6, 7, 8, 9, 10]].any()
