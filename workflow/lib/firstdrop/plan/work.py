"""Work: what a job has a model or a ranker do. The estimate adds it up."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from firstdrop.plan.job import Job

if TYPE_CHECKING:
    from firstdrop.plan.study import Study


class Work(NamedTuple):
    """Prompts of one size. Those of one name and purpose share a line of the estimate."""

    name: str  # the model's or the ranker's
    purpose: str
    prompts: float
    tokens: float  # in each prompt
    minutes: float  # by the config's rates, start-up aside
    gpus: int = 0
    dollars: float = 0  # NaN where no price is set
    shared: float = 0  # of each prompt's tokens, those that an earlier prompt has computed


@dataclass(frozen=True)
class CostlyJob(Job):
    """A job that belongs in the estimate."""

    def work(self, study: Study) -> list[Work]:
        raise NotImplementedError


@dataclass(frozen=True)
class ModelJob(CostlyJob):
    """A job that may share its process, and so a load of its model, with others."""

    @property
    def model(self) -> str | None:
        """None for a string judge."""
        raise NotImplementedError

    @property
    def label(self) -> tuple[str, str]:
        """A verb and a path, which name the rule and the log of a load that starts with it."""
        raise NotImplementedError

    @property
    def company(self) -> Hashable:
        """What else the jobs of one verb and model must have in common to share a load."""
        raise NotImplementedError

    @property
    def longest(self) -> int:
        """The most tokens that it takes, if the others in a load may take fewer."""
        return 0

    def environment(self, study: Study) -> str:
        return study.environment(self.model)

    def most_work(self, study: Study) -> list[Work]:
        """What a time limit must allow for."""
        return self.work(study)

    def run(self) -> None:
        """Write its outputs. Heavy imports belong in here."""
        raise NotImplementedError
