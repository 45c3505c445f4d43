"""The jobs that put a pack's prompts to the model, and judge its replies."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from firstdrop import paths
from firstdrop.cells import Cell
from firstdrop.config.schema import Judge as JudgeSettings
from firstdrop.config.stamps import stamp
from firstdrop.engines.model import Setup
from firstdrop.engines.transformers_engine import TransformersModel
from firstdrop.plan import cost
from firstdrop.plan.contexts import tokenized_files
from firstdrop.plan.job import Job
from firstdrop.plan.models import model_inputs, pinned
from firstdrop.plan.packs import Pack, distinct_cells
from firstdrop.plan.study import Study
from firstdrop.plan.top_k import sized_by_their_texts
from firstdrop.plan.work import ModelJob, Work

if TYPE_CHECKING:
    from firstdrop.judging.judge import Judge

# The probe runs on transformers, whatever the model's engine.
PROBE_ENVIRONMENT = TransformersModel.environment


def paid_cells(study: Study, cells: tuple[Cell, ...]) -> list[Cell]:
    """Those whose prompts are not another cell's."""
    twin = study.experiment_of(cells[0]).twin
    return [cell for cell in distinct_cells(cells) if twin(cell) is None]


def _place(cells: tuple[Cell, ...]) -> str:
    return f"{cells[0].label}/{cells[0].dataset}"


@dataclass(frozen=True)
class RunPack(ModelJob):
    """A pack's prompts, or those for one block of its questions."""

    stage = "generation"

    setup: Setup
    cells: tuple[Cell, ...]
    makes: str  # generations or probes
    # Equal prompts are then found in the store, not run twice at once.
    twins: tuple[str, ...]
    block: int = 0
    blocks: int = 1
    block_file: str | None = None

    @property
    def prompt_files(self) -> list[str]:
        first = self.cells[0]
        return [
            *(tokenized_files(first.model, first.dataset) if first.uses_pool else ()),
            *(cell.path("contexts") for cell in self.cells),
            *dict.fromkeys(f for cell in self.cells for f in cell.condition.treatment.frames(cell)),
        ]

    @property
    def inputs(self) -> list[str]:
        return [*self.prompt_files, *self.twins, *model_inputs(self.setup)]

    @property
    def outputs(self) -> list[str]:
        return [self.block_file] if self.block_file else [c.path(self.makes) for c in self.cells]

    @property
    def model(self) -> str:
        return self.setup.name

    @property
    def _is_probe(self) -> bool:
        return self.makes == "probes"

    @property
    def label(self) -> tuple[str, str]:
        block = f"/{self.block}" if self.block_file else ""
        return "probe" if self._is_probe else "generate", _place(self.cells) + block

    @property
    def company(self) -> Hashable:
        """A served model has nothing to load, and its jobs run side by side."""
        cell, model = self.cells[0], self.setup.model
        if not model.has_weights:
            return self.label
        if not cell.uses_pool:
            # Its length is known only once the data set's prompts are.
            return cell.dataset
        return cell.condition.temperature, bool(model.rope_at(cell.length))

    @property
    def longest(self) -> int:
        return max(cell.length + cell.condition.treatment.headroom for cell in self.cells)

    def environment(self, study: Study) -> str:
        own = Path(study.environment(self.model))
        return str(own.with_stem(PROBE_ENVIRONMENT) if self._is_probe else own)

    def _work(self, study: Study, questions: float) -> list[Work]:
        purpose = study.experiment_of(self.cells[0]).name
        return [
            cost.cell_work(study.config, cell, purpose, questions / self.blocks)
            for cell in paid_cells(study, self.cells)
        ]

    def work(self, study: Study) -> list[Work]:
        cells = self.cells if self.cells[0].uses_pool else sized_by_their_texts(study, self.cells)
        return replace(self, cells=cells)._work(study, study.experiment_of(cells[0]).mean_prompts)

    def most_work(self, study: Study) -> list[Work]:
        return self._work(study, study.experiment_of(self.cells[0]).most_prompts)

    def run(self) -> None:
        from firstdrop.attention.measure import probe_cells
        from firstdrop.generation.replies import generate, write_results

        ask = probe_cells if self._is_probe else generate
        rows = ask(pinned(self.setup), self.cells, self.block, self.blocks)
        write_results(self.cells, rows, self.makes, self.block_file)


@dataclass(frozen=True)
class MergeBlocks(Job):
    stage = "generation"

    cells: tuple[Cell, ...]
    makes: str
    block_files: list[str]

    @property
    def inputs(self) -> list[str]:
        return [*(cell.path("contexts") for cell in self.cells), *self.block_files]

    @property
    def outputs(self) -> list[str]:
        return [cell.path(self.makes) for cell in self.cells]


@dataclass(frozen=True)
class Judging:
    """The configured judge. A string judge has no setup or template."""

    settings: JudgeSettings
    setup: Setup | None
    template: str

    def load(self) -> Judge:
        from firstdrop.judging.judge import Judge

        return Judge(self.settings, pinned(self.setup) if self.setup else None, self.template)


@dataclass(frozen=True)
class JudgeReplies(ModelJob):
    stage = "judging"

    judging: Judging
    cells: tuple[Cell, ...]

    @property
    def inputs(self) -> list[str]:
        return [
            self.cells[0].question_file,
            *(cell.path("generations") for cell in self.cells),
            *model_inputs(self.judging.setup),
        ]

    @property
    def outputs(self) -> list[str]:
        return [cell.path("judgments") for cell in self.cells]

    @property
    def model(self) -> str | None:
        return self.judging.setup.name if self.judging.setup else None

    @property
    def label(self) -> tuple[str, str]:
        return "judge", _place(self.cells)

    @property
    def company(self) -> Hashable:
        """A judge with nothing to load need not wait for other models and data sets."""
        setup, cell = self.judging.setup, self.cells[0]
        return None if setup and setup.model.has_weights else (cell.model, cell.dataset)

    def _work(self, study: Study, questions: float) -> list[Work]:
        if self.model is None:
            return []
        config, replies = study.config, questions * len(paid_cells(study, self.cells))
        return [cost.model_work(config, self.model, "judge", replies, config.estimate.judge_tokens)]

    def work(self, study: Study) -> list[Work]:
        return self._work(study, study.experiment_of(self.cells[0]).mean_prompts)

    def most_work(self, study: Study) -> list[Work]:
        return self._work(study, study.experiment_of(self.cells[0]).most_prompts)

    def run(self) -> None:
        from firstdrop.judging.judge import judge_cells

        judge_cells(self.judging.load(), self.cells)


@dataclass(frozen=True)
class JudgeAgreement(Job):
    stage = "judging"

    judging: Judging
    human_judgments: str
    stamp: str

    @property
    def inputs(self) -> list[str]:
        return model_inputs(self.judging.setup)

    @property
    def sources(self) -> list[str]:
        return [self.human_judgments]

    @property
    def outputs(self) -> list[str]:
        return [paths.JUDGE_AGREEMENT]


def _generation_jobs(study: Study, pack: Pack, cells: tuple[Cell, ...]) -> Iterator[Job]:
    twins = tuple(t.path(pack.makes) for t in map(pack.experiment.twin, cells) if t)
    whole = RunPack(study.setup(pack.model), cells, pack.makes, twins)
    if pack.blocks == 1:
        yield whole
        return
    files = [paths.block(pack.name, cells[0].dataset, block) for block in range(pack.blocks)]
    for block, file in enumerate(files):
        yield replace(whole, block=block, blocks=pack.blocks, block_file=file)
    yield MergeBlocks(cells, pack.makes, files)


def answer_jobs(study: Study) -> Iterator[Job]:
    config = study.config
    model = config.judge_model
    judging = Judging(
        config.judge.model_copy(update={"human_judgments": None}),
        study.setup(model) if model else None,
        study.prompts["judge"] if model else "",
    )
    for pack in study.packs:
        for dataset in config.grid.datasets:
            cells = tuple(replace(cell, dataset=dataset) for cell in pack.cells)
            if not pack.experiment.can_run(cells[0]):
                continue
            yield from _generation_jobs(study, pack, cells)
            if pack.is_judged:
                yield JudgeReplies(judging, cells)
    if file := config.judge.human_judgments:
        yield JudgeAgreement(judging, file, stamp([file] if Path(file).is_file() else []))
