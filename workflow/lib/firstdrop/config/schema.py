"""The whole config. Its defaults and their explanations are in config/config.yaml."""

from datetime import date
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr

from firstdrop.config.cluster import Cluster
from firstdrop.config.definitions import Dataset
from firstdrop.config.document_format import checked_format
from firstdrop.config.rankers import AnyRanker
from firstdrop.engines.catalogue import AnyModel
from firstdrop.paths import unmined
from firstdrop.settings import Amount, Axis, Count, Mix, Proportions, Section, Share


def _iso_date(value: object) -> str:
    """YAML reads a date without quotes as a date, and one with quotes as text."""
    try:
        return date.fromisoformat(str(value)).isoformat()
    except ValueError:
        raise ValueError(f"{value} is not a date such as 2024-07-26") from None


# English prose has about this many UTF-8 bytes a token. Counting bytes, not characters, keeps the
# estimate near the truth for Cyrillic, Greek and CJK too.
BYTES_PER_TOKEN = 4.4


class Grid(Section):
    models: Axis[str]
    datasets: Axis[str]
    lengths: Annotated[Axis[Count], AfterValidator(sorted)]
    proportions: Proportions
    mixes: Axis[Mix]
    questions: Count

    @property
    def given_datasets(self) -> list[str]:
        """Without the variants that the miners experiment adds."""
        return [name for name in self.datasets if name == unmined(name)]


class Passages(Section):
    target_tokens: tuple[Count, Count]
    minimum_tokens: Annotated[int, Field(ge=0)]
    cut: bool

    @property
    def shown_tokens(self) -> float:
        """A passage as shown: the middle of its range, and its label."""
        return sum(self.target_tokens) / 2 + 12


class Pools(Section):
    depth: Annotated[Amount, Field(ge=1, le=1000)]
    random_passages: Count
    spare_questions: Annotated[int, Field(ge=0)]
    filler: Annotated[str, Field(pattern=r"\S")]
    hard_order: Literal["random", "best-first"]


class Prompts(Section):
    answer: str
    closed_book: str
    system: str | None
    document: Annotated[str, AfterValidator(checked_format)] | None
    judge: str
    leak_filter: str
    draft: str
    template_date: Annotated[str, BeforeValidator(_iso_date)]


class Judge(Section):
    name: str
    max_unscored: Share
    human_judgments: str | None


class LeakFilter(Section):
    model: str | None
    depth: Annotated[Amount, Field(ge=1, le=1000)]
    max_unscored: Share


class Drafting(Section):
    model: str | None
    questions: Count | None
    max_tries: Count


class Analysis(Section):
    tolerance_points: Annotated[float, Field(gt=0, le=100)]
    bootstrap: Annotated[int, Field(ge=100)]


class Figures(Section):
    curve_models: Axis[str] | None
    curve_lengths: Axis[Count] | None


class Estimate(Section):
    gpu_tflops: Amount
    cpu_tflops: Amount
    startup_minutes: Amount
    api_tokens_per_second: Amount
    judge_tokens: Count
    leak_tokens: Count


class Jobs(Section):
    extra_minutes: Annotated[float, Field(ge=0)]
    max_minutes: Amount
    corpus_part_mb: Amount
    served_at_once: Count


class Flags(NamedTuple):
    """What must be said wherever a result shows."""

    synthetic: tuple[str, ...] = ()  # data sets
    approximate_length: tuple[str, ...] = ()  # models
    model_written: tuple[str, ...] = ()  # data sets


class Config(Section):
    grid: Grid
    experiments: Axis[str]
    seed: int
    models: dict[str, AnyModel]
    datasets: dict[str, Dataset]
    rankers: dict[str, AnyRanker]
    passages: Passages
    pools: Pools
    prompts: Prompts
    judge: Judge
    leak_filter: LeakFilter
    drafting: Drafting
    analysis: Analysis
    figures: Figures
    estimate: Estimate
    jobs: Jobs
    cluster: Cluster = Cluster()
    # Each experiment's own section, which that experiment defines.
    _sections: dict[str, Section] = PrivateAttr(default_factory=dict)

    def section[S: Section](self, key: str, kind: type[S]) -> S:
        found = self._sections[key]
        if not isinstance(found, kind):
            raise TypeError(f"{key} is not a section of type {kind.__name__}")
        return found

    def plain(self) -> dict[str, Any]:
        return super().plain() | {key: section.plain() for key, section in self._sections.items()}

    @property
    def flags(self) -> Flags:
        grid = self.grid
        return Flags(
            tuple(name for name in grid.datasets if self.datasets[name].synthetic),
            tuple(name for name in grid.models if not self.models[name].has_own_tokenizer),
            tuple(name for name in grid.datasets if self.datasets[name].model_written),
        )

    @property
    def judge_model(self) -> str | None:
        return None if self.judge.name in STRING_JUDGES else self.judge.name


STRING_JUDGES = ("matcher", "substring")
