"""What the report says of the defences."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from firstdrop.report.charts import Range, Ranges
from firstdrop.report.statements import Claim, Finding, Row, Side, Statement, claim_about
from firstdrop.report.wording import (
    WEAK,
    counted,
    cut_off_caution,
    listed,
    percent,
    points,
    points_with_range,
    sentences,
    span,
)

if TYPE_CHECKING:
    import polars as pl

TABLE = "defences"
KEYS = ("model", "dataset", "mix", "length", "proportion", "defence")
ASKED = "What helped?"
AXIS = "Gain over no defence. Intervals are widened, as one of many could win by luck."


def _claim(row: Row, name: str = "adjusted") -> Claim:
    return claim_about(TABLE, row, KEYS, name)


def _names(rows: Sequence[Row]) -> str:
    return listed([row["defence"] for row in rows])


def _gain(row: Row) -> str:
    return f"{points(row['gain'])} ({span(row['adjusted_low'], row['adjusted_high'])})"


def _where(row: Row) -> str:
    share = row["actual_proportion"]
    passages = (
        "the gold among only hard passages"
        if share == 100
        else f"{share:.3g}% hard among {WEAK[row['mix']]}"
    )
    return f"with {passages}, at {row['length']:,} tokens"


class _Point:
    """The defences at one mix, length and proportion, with the greatest gain first."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.undefended, *others = rows
        self.rows = sorted((r for r in others if r["gain"] is not None), key=lambda r: -r["gain"])
        self.helping = [row for row in self.rows if _claim(row).side is Side.ABOVE]
        self.harming = [row for row in self.rows if _claim(row).side is Side.BELOW]
        self.contenders = [row for row in self.rows if _claim(row, "behind").side is not Side.ABOVE]

    def summary(self, question: str = ASKED) -> Statement:
        where = _where(self.undefended)
        claims = list(map(_claim, self.rows))
        if not self.rows:
            return Statement(question, "No defence has scored answers to compare.")
        first = (self.helping or self.rows)[0]
        evidence = (
            f"{where.capitalize()}, {first['defence']} takes right answers from"
            f" {percent(self.undefended['accuracy'])} to {percent(first['accuracy'])}, a change of"
            f" {_gain(first)}."
        )
        if _claim(self.undefended, "loss").side is Side.ABOVE:
            claims.append(_claim(self.undefended, "loss"))
            lost = points(self.undefended["loss"])
            evidence = f"The other passages cost {lost}, against the gold alone. {evidence}"
        if not self.helping:
            return Statement(question, "No defence is shown to help.", evidence, claims)
        rivals = [row for row in self.contenders if row is not first]
        if rivals:
            evidence += f" It cannot be told apart from {_names(rivals)}."
        elif len(self.rows) > 1:
            evidence += " It is shown to be the best of those tried."
        claims += [_claim(row, "behind") for row in self.rows[1:]]
        answer = f"{first['defence']} wins back {points(first['gain'])}."
        return Statement(question, answer, evidence, claims)

    def harm(self, question: str) -> list[Statement]:
        if not self.harming:
            return []
        changes = "; ".join(f"{row['defence']}, {_gain(row)}" for row in self.harming)
        evidence = f"The changes {_where(self.undefended)}: {changes}."
        answer = f"{_names(self.harming)} made it worse."
        return [Statement(question, answer, evidence, list(map(_claim, self.harming)))]


def _source_of_gain(row: Row) -> list[Statement]:
    if row["shortening"] is None:
        return []
    shortening, choosing, lost = (
        points_with_range(row, part) for part in ("shortening", "choosing", "lost_gold")
    )
    evidence = (
        f"A prompt as short, of the gold and passages picked by lot, gains {shortening}. Its own"
        f" choice and order add {choosing}, and the questions whose gold it dropped {lost}."
    )
    answer = f"{row['defence']} kept the gold for {percent(row['gold_kept'])} of questions."
    return [Statement("Where does the gain come from?", answer, evidence)]


def _share_recovered(row: Row) -> list[Statement]:
    if row["recovered_low"] is None:
        return []
    answer = f"{row['defence']} recovers {percent(row['recovered'])} of the loss."
    evidence = (
        f"The range is {span(row['recovered_low'], row['recovered_high'])}%. The loss is what the"
        f" other passages cost against the gold alone: {points_with_range(row, 'loss')}."
    )
    return [Statement("How much is won back?", answer, evidence, [_claim(row, "loss")])]


def _advice(hardest: _Point, clean: _Point | None, described: Mapping[str, str]) -> list[Statement]:
    """Of the defences that help and may be the best, the one with the fewest tokens."""
    costly = {row["defence"] for row in clean.harming} if clean else set()
    choices = [row for row in hardest.helping if row in hardest.contenders] or hardest.helping
    if not choices:
        return []
    row = min(choices, key=lambda row: (row["defence"] in costly, round(row["prompt_tokens"], -1)))
    evidence = (
        f"It gains {_gain(row)} {_where(row)}, and reads {counted(row['prompt_tokens'], 'token')} a"
        f" question against {hardest.undefended['prompt_tokens']:,.0f}, any ranker's work aside."
    )
    if row["gold_kept"] < 1:
        evidence += f" It drops the gold for {percent(1 - row['gold_kept'])} of questions."
    if len(choices) > 1 and row in hardest.contenders:
        unharmful = ", and are not shown to do harm" * bool(costly and row["defence"] not in costly)
        evidence += f" It is the cheapest of those that may be the best{unharmful}."
    if clean is None and row["proportion"]:
        evidence += " What it costs with no hard passages was not measured."
    claims = [_claim(row)]
    for own in (own for own in clean.rows if own["defence"] == row["defence"]) if clean else ():
        evidence += f" With no hard passages, it changes accuracy by {_gain(own)}."
        claims.append(_claim(own))
    evidence = sentences(described.get(row["defence"]), evidence)
    return [Statement("What to do", f"Use the defence {row['defence']}.", evidence, claims)]


def _finding(table: pl.DataFrame, described: Mapping[str, str]) -> Finding:
    by_point = table.partition_by("length", "mix", "proportion", as_dict=True)
    at = {key: _Point(rows.to_dicts()) for key, rows in by_point.items()}
    length, top = table["length"].max(), table["proportion"].max()
    mix = table["mix"][-1]
    hardest = at[length, mix, top]
    clean = at.get((length, mix, 0)) if top else None
    leader = hardest.helping[:1]
    # With every distractor hard, the mixes are one condition.
    others = [
        point.summary(f"And {_where(point.undefended)}?")
        for (_, other_mix, proportion), point in at.items()
        if proportion == top and point is not hardest and (other_mix == mix or top != 100)
    ]
    harm = [
        *hardest.harm("What did harm?"),
        *(clean.harm("What does harm with no hard passages?") if clean else ()),
    ]
    details = [
        *(said for row in leader for said in (*_share_recovered(row), *_source_of_gain(row))),
        *others,
    ]
    ranges = [
        Range(row["defence"], row["gain"], row["adjusted_low"], row["adjusted_high"])
        for row in hardest.rows
    ]
    title = f"What each defence gains {_where(hardest.undefended)}"
    return Finding(
        table["model"][0],
        table["dataset"][0],
        answers=[hardest.summary(), *harm],
        details=details,
        charts=[Ranges(title, AXIS, ranges)] if ranges else [],
        advice=_advice(hardest, clean, described),
        cautions=cut_off_caution([hardest.undefended, *hardest.rows]),
        next_step="Ask more questions, or compare other defences: none is shown to help yet.",
    )


def defence_findings(
    tables: Mapping[str, pl.DataFrame], described: Mapping[str, str] = {}
) -> list[Finding]:
    """Every range in them allows for the number of defences that were compared."""
    return [_finding(table, described) for table in tables[TABLE].partition_by("model", "dataset")]
