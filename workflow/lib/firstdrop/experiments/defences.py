"""The sweep's contexts under each defence, beside none and a random cut to the same length."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import product
from typing import TYPE_CHECKING

from firstdrop import paths
from firstdrop.cells import AtProportion, Cell, Condition, Reading
from firstdrop.config.load import NAME, ConfigError, read_template, require_among
from firstdrop.defences.function import UserFunction
from firstdrop.defences.method import UNDEFENDED, Method
from firstdrop.defences.readings import QuoteFirst, Windows
from firstdrop.defences.treatments import Defence, Defended, RandomCut
from firstdrop.experiments.base import Experiment, Selection, curve_points
from firstdrop.experiments.controls import Controls, NoDistractors
from firstdrop.experiments.outputs import Figure, Files, Output, Rows, Table
from firstdrop.experiments.sweep import Sweep
from firstdrop.project import ROOT
from firstdrop.rankers.base import Ranker
from firstdrop.rankers.catalogue import scorer_named
from firstdrop.report.columns import Column, Unit
from firstdrop.report.contents import About, Shown, Sketch
from firstdrop.report.defence_findings import defence_findings
from firstdrop.report.defence_words import described
from firstdrop.report.statements import Finding
from firstdrop.report.wording import counted
from firstdrop.settings import Axis, Mix, Proportions

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure as Drawing

QUOTE_PROMPT = "resources/prompts/quote-v1.txt"
CHOOSE_PROMPT = "resources/prompts/choose-v1.txt"
DEPTHS = (1, 5, 20)
GOLD_ONLY = Condition("gold-only", 0, NoDistractors(gold=True), UNDEFENDED)
# No name can begin so, which keeps a control from taking a defence's folder.
CONTROL = "@{}"

COLUMNS: tuple[Column | str, ...] = (
    Column("defence", "Defence", Unit.LABEL),
    "n",
    "accuracy",
    Column("gain", "Gain over none", Unit.POINTS, "adjusted"),
    Column("loss", "Loss against the gold alone", Unit.POINTS),
    Column("recovered", "Loss won back", Unit.SHARE),
    Column("gold_kept", "Every gold kept", Unit.SHARE),
    Column("passages_kept", "Passages kept"),
    Column("prompt_tokens", "Tokens read", Unit.COUNT),
)
RANK_COLUMNS: tuple[Column | str, ...] = (
    Column("ranker", "Ranker", Unit.LABEL),
    "n",
    Column("median_rank", "The gold's median rank"),
    *(Column(f"top_{depth}", f"Every gold in the top {depth}", Unit.SHARE) for depth in DEPTHS),
)


class Settings(Selection):
    mixes: Axis[Mix] | None
    proportions: Proportions | None
    compare: Axis[str]
    methods: dict[str, Method]


def _reading(method: Method, key: str) -> Reading | None:
    key, own = f"{key}.reading_prompt", method.reading_prompt
    match method.reading:
        case "direct":
            return None
        case "quote-first":
            template = read_template(own or QUOTE_PROMPT, key, ("documents", "question"), ROOT)
            return QuoteFirst(template, method.quote_tokens)
        case "windows":
            template = read_template(own or CHOOSE_PROMPT, key, ("answers", "question"), ROOT)
            return Windows(template, method.window_passages)


class Defences(Experiment):
    name = "defences"
    section = ("defences", Settings)
    must_be_listed = True

    @property
    def settings(self) -> Settings:
        return self.config.section("defences", Settings)

    @cached_property
    def points(self) -> list[tuple[str, float]]:
        grid, settings = self.config.grid, self.settings
        mixes = settings.mixes or (["random"] if "random" in grid.mixes else grid.mixes)
        return curve_points(mixes, settings.proportions or grid.proportions)

    def _defence(self, name: str) -> Defence:
        method, key = self.settings.methods[name], f"defences.methods.{name}"
        fields = ("documents", "question")
        return Defence(
            name,
            method,
            UserFunction.named(method.function, f"{key}.function") if method.function else None,
            read_template(method.prompt, f"{key}.prompt", fields, ROOT) if method.prompt else None,
            _reading(method, key),
            self.config.passages.shown_tokens,
        )

    @cached_property
    def defences(self) -> list[Defence]:
        return list(map(self._defence, self.settings.compare))

    @cached_property
    def rankers(self) -> dict[str, Ranker]:
        return {
            ranker: scorer_named(self.config, ranker, f"defences.methods.{defence.name}.ranker")
            for defence in self.defences
            if (ranker := defence.method.ranker)
        }

    def check(self) -> None:
        if not self.is_listed:
            return
        super().check()
        compare, methods = self.settings.compare, self.settings.methods
        require_among("defences.compare", compare, list(methods), "defences.methods")
        for name in compare:
            if not re.fullmatch(NAME, name) or name in (UNDEFENDED, *paths.STAGES):
                raise ConfigError(
                    "defences.methods",
                    f"{name!r} cannot be a name. Names become folders: use letters, digits and"
                    f" . - _, and not {UNDEFENDED}, which is always run.",
                )
        # Looking them up finds what is wrong with their rankers and files.
        self.rankers  # noqa: B018

    @cached_property
    def _conditions(self) -> list[Condition]:
        conditions = [GOLD_ONLY]
        conditions += [Condition(*at, AtProportion(*at), UNDEFENDED) for at in self.points]
        # Those that wait for the same files share a job.
        for defence in sorted(self.defences, key=lambda each: each.method.ranker or ""):
            for at in self.points:
                defended = Defended(*at, defence)
                conditions.append(Condition(*at, defended, defence.name))
                if defence.method.may_shorten:
                    cut = RandomCut(defended, self.config.seed)
                    conditions.append(Condition(*at, cut, CONTROL.format(defence.name)))
        return conditions

    def conditions(self) -> list[Condition]:
        return self._conditions

    def twin(self, cell: Cell) -> Cell | None:
        if cell.condition.variant != UNDEFENDED:
            return None
        usual = cell.condition._replace(variant="")
        for other in (Sweep(self.config), Controls(self.config)):
            if other.is_listed and usual in other.conditions():
                return replace(cell, folder=other.folder, condition=usual)
        return None

    def outputs(self) -> list[Output]:
        alone = [cell for cell in self.cells if cell.condition is GOLD_ONLY]
        compared = [cell for cell in self.cells if cell.condition is not GOLD_ONLY]
        controls = {
            each.name: CONTROL.format(each.name) if each.method.may_shorten else None
            for each in self.defences
        }
        contexts = Files(tuple(cell.path("contexts") for cell in compared))
        study = (self.rows(compared), contexts, self.rows(alone), controls)
        outputs: list[Output] = [
            Table(
                "defences",
                "What each defence gains",
                "Accuracy under each defence, and its gain over none on the same questions. A"
                " gain's range is widened, since one of many defences could look good by luck.",
                partial(_table, *study),
                columns=COLUMNS,
            ),
            Figure(
                "defences",
                "Accuracy under each defence",
                "The curve under each defence, beside the curve with none.",
                partial(_draw_curves, *study),
                is_default=len({percent for _, percent in self.points}) > 1,
            ),
            Figure(
                "defence_costs",
                "What each defence gains, and what it costs",
                "Each defence's gain against the tokens that the model reads for it.",
                partial(_draw_costs, *study),
                made_with="defences",
            ),
        ]
        if scores := [paths.scores(*each) for each in product(self.rankers, *self.scope)]:
            outputs.append(
                Table(
                    "gold_ranks",
                    "Where the ranker puts the gold",
                    "How often the gold is among the ranker's best. No language model is asked.",
                    partial(_gold_ranks, Files(tuple(scores))),
                    columns=RANK_COLUMNS,
                )
            )
        return outputs

    @property
    def _described(self) -> dict[str, str]:
        return {defence.name: described(defence.method) for defence in self.defences}

    def about(self) -> About:
        return About(
            "Which defence protects answers from misleading passages?",
            "Prompts that held the gold among hard passages were asked as they were, and under"
            f" {counted(len(self.defences), 'defence')}. No defence knows which passage is the gold.",
            (Sketch("No defence", "HHHGHH"), Sketch("Keeping the best three", "HHG")),
            tuple(self._described.items()),
        )

    def shown(self) -> list[Shown]:
        shown = []
        for cell in sorted(self.cells, key=lambda cell: cell.condition[:2]):
            mix, percent, treatment, name, _ = cell.condition
            if isinstance(treatment, AtProportion):
                shown.append(Shown(cell, "No defence: {hard}"))
            elif isinstance(treatment, Defended):
                before = Condition(mix, percent, AtProportion(mix, percent), UNDEFENDED)
                shown.append(
                    Shown(cell, f"{name}, given {{hard}}", replace(cell, condition=before))
                )
        return shown

    def findings(self, tables: Mapping[str, pl.DataFrame]) -> list[Finding]:
        return defence_findings(tables, self._described)


def _table(
    rows: Rows, contexts: Files, alone: Rows, controls: dict[str, str | None]
) -> pl.DataFrame:
    from firstdrop.analysis.defences import defences_table, with_golds

    return defences_table(with_golds(rows.read(), contexts.paths), alone.read(), controls)


def _draw_curves(
    rows: Rows, contexts: Files, alone: Rows, controls: dict[str, str | None]
) -> Drawing:
    from firstdrop.figures.defences import draw_defended_curves

    return draw_defended_curves(_table(rows, contexts, alone, controls))


def _draw_costs(
    rows: Rows, contexts: Files, alone: Rows, controls: dict[str, str | None]
) -> Drawing:
    from firstdrop.figures.defences import draw_gain_against_tokens

    return draw_gain_against_tokens(_table(rows, contexts, alone, controls))


def _gold_ranks(scores: Files) -> pl.DataFrame:
    from firstdrop.analysis.defences import gold_ranks_table

    return gold_ranks_table(scores.paths, DEPTHS)
