"""What a check measured, whether that holds for a run, and how long work takes by it."""

import math
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from firstdrop.checks.trial import Timing
from firstdrop.engines.devices import describe_hardware, visible_cards
from firstdrop.engines.model import Model
from firstdrop.plan import cost
from firstdrop.plan.checks import Check, ModelCheck, RankerCheck
from firstdrop.plan.machine import Machine
from firstdrop.plan.rankers import Needs, needs_of
from firstdrop.plan.study import Study
from firstdrop.plan.work import Work

CLUSTER = Machine(None, 0)
SERVER = "its server"
# What a check's job is given time for, besides loading.
CHECK_MINUTES = 5


class Measurement(BaseModel):
    settings: str  # the check's digest
    hardware: str
    request: dict[str, object] | None  # what a cluster was asked for, or None on one machine
    date: str
    startup_seconds: float
    peak_memory_gb: float
    peak_gpu_memory_gb: float | None
    timings: list[Timing]
    shares_prefixes: bool
    slot_tokens: float | None

    def minutes(self, model: Model | None, work: Work) -> float:
        """`model` is None for a ranker. Between timed lengths, the rate lies between theirs."""

        def effort(tokens: float, shared: float) -> float:
            if model is None:
                return tokens
            if not model.has_weights:
                return tokens + model.new_tokens
            return cost.flops(model, tokens) - cost.flops(model, shared) + cost.flops(model, 0)

        timings = sorted(self.timings, key=lambda timing: timing.tokens)
        lengths = [math.log(timing.tokens) for timing in timings]
        paces = [math.log(t.seconds / t.prompts / effort(t.tokens, t.shared)) for t in timings]
        pace = math.exp(np.interp(math.log(work.tokens), lengths, paces))
        shared = work.shared if self.shares_prefixes else 0
        return work.prompts * effort(work.tokens, shared) * pace / 60


def needs_of_check(study: Study, machine: Machine, check: Check) -> Needs:
    """What the study's own jobs of this kind ask for."""
    if isinstance(check, RankerCheck):
        return needs_of(study, machine, [check.ranker], CHECK_MINUTES)
    assert isinstance(check, ModelCheck)
    config, name = study.config, check.way.name
    return Needs(
        str(study.root / "envs" / f"{check.environment}.yaml"),
        machine.is_local(config, name),
        machine.threads(config, name),
        machine.resources(config, name, CHECK_MINUTES),
    )


def request_of(study: Study, check: Check) -> dict[str, object]:
    """All that decides which hardware a cluster gives it."""
    needs = needs_of_check(study, CLUSTER, check)
    fixed = {key: value for key, value in needs.resources.items() if not callable(value)}
    return fixed | {"threads": needs.threads}


def _holds(found: Measurement, study: Study, machine: Machine, check: Check) -> bool:
    if found.settings != check.settings(study):
        return False
    if not check.model.has_weights:
        return True
    is_as_requested = found.request == request_of(study, check)
    if machine.cores is None:
        return is_as_requested
    needs = needs_of_check(study, machine, check)
    here = describe_hardware(visible_cards()[: needs.resources.get("gpu", 0)], needs.threads)
    # A login node, where the estimate is asked for, cannot be where this would run.
    is_for_a_cluster = request_of(study, check).get("gpu", 0) not in range(machine.gpus + 1)
    return found.hardware == here or (is_for_a_cluster and is_as_requested)


def measurement_of(study: Study, machine: Machine, check: Check) -> Measurement | None:
    """None unless it was last checked with these settings, on hardware like this run's."""
    try:
        found = Measurement.model_validate_json(Path(check.way.file).read_bytes())
    except FileNotFoundError, ValidationError:
        return None
    return found if _holds(found, study, machine, check) else None
