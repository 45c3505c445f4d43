"""What an experiment is."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from firstdrop.cells import Cell, Condition
from firstdrop.config.load import ConfigError, require_among
from firstdrop.config.schema import Config
from firstdrop.experiments.outputs import Output, Rows
from firstdrop.report.contents import About, Shown
from firstdrop.report.statements import Finding
from firstdrop.settings import Axis, Count, Mix, Proportions, Section

if TYPE_CHECKING:
    import polars as pl


class Selection(Section):
    """The part of the grid that an experiment runs on. None means all, but only the longest length."""

    models: Axis[str] | None
    datasets: Axis[str] | None
    lengths: Axis[Count] | None


class CurveSelection(Selection):
    mixes: Axis[Mix]
    proportions: Proportions | None


class Scope(NamedTuple):
    models: list[str]
    datasets: list[str]
    lengths: list[int]


def curve_points(mixes: Sequence[str], proportions: Sequence[float]) -> list[tuple[str, float]]:
    """Each mix and proportion. The second mix runs backwards, so that equal prompts are neighbours."""
    return [
        (mix, proportion)
        for is_second, mix in enumerate(mixes)
        for proportion in (reversed(proportions) if is_second else proportions)
    ]


class Experiment:
    """A set of cells, and the tables and figures that are made of them."""

    name: ClassVar[str]
    # Its own section of the config, if it has one: the key, and the type.
    section: ClassVar[tuple[str, type[Section]] | None] = None
    # The last stage of its cells: judgments, or probes.
    stage: ClassVar[str] = "judgments"
    needs_attention: ClassVar[bool] = False
    # If not, it has no layouts or lengths either, and jobs of its own write its contexts.
    uses_pool: ClassVar[bool] = True
    # Other experiments' files can be asked for by name, whether or not `experiments` lists them.
    must_be_listed: ClassVar[bool] = False

    def __init__(self, config: Config) -> None:
        self.config = config

    def conditions(self) -> list[Condition]:
        """Neighbours share a job, so those with like prompts belong next to each other."""
        raise NotImplementedError

    def outputs(self) -> list[Output]:
        raise NotImplementedError

    def about(self) -> About:
        """How the report introduces it."""
        return About(f"What did {self.name} find?", "")

    def shown(self) -> list[Shown]:
        """Its cells in the report's browser of questions."""
        return []

    def findings(self, tables: Mapping[str, pl.DataFrame]) -> list[Finding]:
        """What the report says, given all its tables by name."""
        return []

    def twin(self, cell: Cell) -> Cell | None:
        """Another cell with the same prompts. That runs first, so that none is run twice at once."""
        return None

    def can_run(self, cell: Cell) -> bool:
        """Whether one of its cells can be made for that cell's data set."""
        return True

    def check(self) -> None:
        """Raise a ConfigError if the config does not suit it."""
        if not (self.section and (chosen := self._selection)):
            return
        key, config = self.section[0], self.config
        for axis in Scope._fields:
            known = getattr(config.grid, axis)
            require_among(f"{key}.{axis}", getattr(chosen, axis), known, f"grid.{axis}")
        for name in chosen.models or (config.grid.models if self.is_listed else ()):
            if self.needs_attention and not config.models[name].has_weights:
                raise ConfigError(
                    f"{key}.models",
                    f"{name} is served, so its attention is out of reach. "
                    "Use the transformers or vllm engine, or list other models here.",
                )

    @property
    def folder(self) -> str:
        """Of its cells, in results/."""
        return self.name

    @property
    def is_listed(self) -> bool:
        return self.name in self.config.experiments

    @property
    def questions(self) -> int:
        """The most questions that it asks."""
        return self.config.grid.questions

    @property
    def most_prompts(self) -> int:
        """In any one cell."""
        return self.questions

    @property
    def mean_prompts(self) -> float:
        """In a cell, for the estimate."""
        return self.most_prompts

    @property
    def _selection(self) -> Selection | None:
        settings = self.config.section(*self.section) if self.section else None
        return settings if isinstance(settings, Selection) else None

    @cached_property
    def scope(self) -> Scope:
        grid, chosen = self.config.grid, self._selection
        if chosen is None:
            return Scope(grid.models, grid.given_datasets, grid.lengths)
        models = [
            name
            for name in chosen.models or grid.models
            if self.config.models[name].has_weights or not self.needs_attention
        ]
        datasets = chosen.datasets or grid.given_datasets
        return Scope(models, datasets, chosen.lengths or grid.lengths[-1:])

    def cells_at(self, model: str, dataset: str, length: int) -> list[Cell]:
        return [Cell(self.folder, model, dataset, length, each) for each in self.conditions()]

    @cached_property
    def cells(self) -> list[Cell]:
        return [cell for setting in product(*self.scope) for cell in self.cells_at(*setting)]

    def rows(self, cells: Sequence[Cell] | None = None, stage: str | None = None) -> Rows:
        """The results of all its cells, or of some, as the input of a table or figure."""
        chosen = self.cells if cells is None else cells
        return Rows(tuple(cell.path(stage or self.stage) for cell in chosen), self.config.flags)
