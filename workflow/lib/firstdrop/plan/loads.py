"""Group the jobs that run a model into loads, each of which is one job to Snakemake and Slurm.

A load holds only jobs that the targets need, so asking for one cell runs one pack. Receipts are
the jobs' own, so no result depends on the grouping.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from firstdrop import paths
from firstdrop.plan.graph import Plan
from firstdrop.plan.job import Job, rule_name
from firstdrop.plan.machine import Machine
from firstdrop.plan.study import Study
from firstdrop.plan.work import ModelJob


@dataclass(frozen=True)
class Load:
    """Jobs that one process runs in turn."""

    jobs: tuple[ModelJob, ...]
    minutes_each: tuple[float, ...]  # at most, start-up aside

    @property
    def minutes(self) -> float:
        return sum(self.minutes_each)

    @property
    def model(self) -> str | None:
        return self.jobs[0].model

    @property
    def rule(self) -> str:
        return rule_name(*self.jobs[0].label)

    @property
    def log(self) -> str:
        return "logs/{}/{}.log".format(*self.jobs[0].label)

    @cached_property
    def outputs(self) -> list[str]:
        return [file for job in self.jobs for file in job.outputs]

    @property
    def inputs(self) -> list[str]:
        own = set(self.outputs)
        return list(dict.fromkeys(f for job in self.jobs for f in job.inputs if f not in own))


def needed_for(plan: Plan, files: Iterable[str]) -> list[Job]:
    """The jobs that make `files` and all that those need, in the plan's order."""
    found: set[int] = set()
    waiting = list(files)
    while waiting:
        job = plan.makers.get(waiting.pop())
        if job and id(job) not in found:
            found.add(id(job))
            waiting += job.inputs
    return [job for job in plan.jobs if id(job) in found]


def whole_study(plan: Plan) -> list[Job]:
    """The jobs of the default target."""
    return needed_for(plan, [paths.REPORT])


def _kind(job: ModelJob) -> Hashable:
    return job.label[0], job.model, job.company


def _groups(plan: Plan, jobs: Sequence[ModelJob]) -> Iterable[list[ModelJob]]:
    """The jobs that could share a load, each after those that it needs.

    A job that waits for another kind of model job is in a later wave, as a round of budget mode
    is. Only jobs of one wave are grouped, so that no load waits for itself.
    """
    chosen = set(map(id, jobs))
    kinds = {id(job): _kind(job) for job in plan.jobs_of(ModelJob)}
    waves: dict[int, int] = {}
    groups: dict[Hashable, list[ModelJob]] = defaultdict(list)

    def wave_of(job: Job) -> int:
        if id(job) not in waves:
            kind = kinds.get(id(job))
            wave = waves[id(job)] = max(
                (
                    wave_of(maker) + (kinds.get(id(maker), kind) != kind)
                    for maker in map(plan.maker_of, job.inputs)
                ),
                default=0,
            )
            if isinstance(job, ModelJob) and id(job) in chosen:
                groups[kind, wave].append(job)
        return waves[id(job)]

    for job in jobs:
        wave_of(job)
    return groups.values()


def _filled(study: Study, machine: Machine, jobs: Sequence[ModelJob]) -> Iterator[Load]:
    """Loads of up to `jobs.max_minutes`, or shorter ones if cards of this machine would idle."""
    minutes = [sum(work.minutes for work in job.most_work(study)) for job in jobs]
    limits = study.config.jobs
    each_card = sum(minutes) / machine.loads_at_once(study.config, jobs[0].model)
    # A running total may pass `sum` by a rounding, which must not cost a load.
    room = min(limits.max_minutes, max(each_card * (1 + 1e-9), limits.extra_minutes))
    start, total = 0, 0.0
    for at, more in enumerate(minutes):
        if at > start and total + more > room:
            yield Load(tuple(jobs[start:at]), tuple(minutes[start:at]))
            start, total = at, 0
        total += more
    yield Load(tuple(jobs[start:]), tuple(minutes[start:]))


def loads_of(plan: Plan, machine: Machine, jobs: Iterable[Job]) -> list[Load]:
    """The loads that hold the model jobs among `jobs`."""
    groups = _groups(plan, [job for job in jobs if isinstance(job, ModelJob)])
    return [load for group in groups for load in _filled(plan.study, machine, group)]


def all_loads(plan: Plan, machine: Machine, wanted: Iterable[str]) -> list[Load]:
    """A load for every model job, which keeps those that `wanted` needs apart from the rest."""
    needed = needed_for(plan, wanted)
    ids = set(map(id, needed))
    rest = [job for job in plan.jobs if id(job) not in ids]
    return loads_of(plan, machine, needed) + loads_of(plan, machine, rest)
