"""The job that foresees what would stop or spoil a data set's study, for the target `pools`."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from firstdrop import paths
from firstdrop.experiments.catalogue import listed
from firstdrop.plan.job import Job
from firstdrop.plan.pools import leak_files
from firstdrop.plan.study import Study

if TYPE_CHECKING:
    from firstdrop.contexts.outlook import Forecast


@dataclass(frozen=True)
class Foresee(Job):
    """It has no lengths where no experiment uses the pool, and no corpus where there is none."""

    stage = "pools"
    activity = "Looking ahead"

    dataset: str
    corpus: str | None
    sample_size: int
    seed: int
    questions: int
    # Each length, with the leak filter's files for it.
    lengths: dict[int, list[str]]
    proportions: list[float]
    reply_tokens: list[int]
    fixed_text: str

    @property
    def inputs(self) -> list[str]:
        return [
            paths.questions(self.dataset),
            paths.question_counts(self.dataset),
            *([paths.sample(self.corpus)] if self.corpus else []),
            *(paths.pool_files(self.dataset) if self.lengths else []),
            *(file for files in self.lengths.values() for file in files),
        ]

    @property
    def outputs(self) -> list[str]:
        return [paths.outlook(self.dataset)]

    def forecasts(self) -> Iterator[Forecast]:
        import polars as pl

        from firstdrop.contexts import outlook
        from firstdrop.contexts.layout import LayoutSettings
        from firstdrop.data.unused import unused_in
        from firstdrop.pools.leaks import cleared_questions
        from firstdrop.pools.pool import Pool

        name, pool = self.dataset, Pool.of(self.dataset)
        questions = pool.questions() if self.lengths else pl.read_parquet(paths.questions(name))
        yield from outlook.of_number(len(questions), self.questions)
        yield from outlook.of_answers(questions.head(self.questions), self.reply_tokens[0])
        if not self.corpus:
            return
        yield from outlook.of_corpus(unused_in(paths.sample(self.corpus)))
        if not self.lengths:
            return
        counts = json.loads(Path(paths.question_counts(name)).read_bytes())
        yield from outlook.of_golds(counts, paths.golds(name))
        yield from outlook.of_hits(pool)
        tokens = outlook.EstimatedTokens(pool, pool.folder, fixed_text=self.fixed_text)
        sampled = len(pl.read_parquet(paths.sample(self.corpus), columns=["key"]))
        size = sampled if sampled < self.sample_size else math.inf
        for length, files in self.lengths.items():
            reserve = self.reply_tokens[-1]
            settings = LayoutSettings(name, self.seed, length, reserve, self.questions, False)
            cleared = cleared_questions(pool, files)
            yield from outlook.of_length(tokens, settings, cleared, self.proportions, size)


def outlook_jobs(study: Study) -> Iterator[Job]:
    config, grid = study.config, study.config.grid
    uses_pool = any(experiment.uses_pool for experiment in listed(config))
    for name in grid.datasets:
        corpus = study.corpus.get(name)
        yield Foresee(
            name,
            corpus.name if corpus else None,
            config.pools.random_passages,
            config.seed,
            study.questions,
            {length: leak_files(study, name, length) for length in grid.lengths if uses_pool},
            grid.proportions,
            sorted({config.models[model].reply_tokens for model in grid.models}),
            f"{study.system or ''} {study.prompts['answer']}",
        )
