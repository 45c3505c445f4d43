"""How far each k falls short of the best, where the best is not known beforehand.

A k is within a tolerance of the best only if it is within that of every other k, so its upper limit
is the highest of its limits against each. That needs no allowance for which k came out best. Naming
the smallest such k does: any but the true best could be named wrongly, so they share the 5% of error.

`outcomes` is [k, question], or [study, k, question] in a simulation. An unscored reply is NaN, and
each limit takes those in the way that tells against it.
"""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from firstdrop.analysis.statistics import Floats, Z
from firstdrop.analysis.tolerance import net_loss_sd
from firstdrop.ragged import Ints

ERROR = 0.05
# The chance that a study of the size that is advised settles the matter.
POWER = 0.8
MOST_QUESTIONS = 1_000_000
_HALVINGS = 30


def _z(settings: int) -> float:
    return max(Z, float(-ndtri(ERROR / max(1, settings - 1))))


def _lost_and_gained(ours: Floats, others: Floats) -> tuple[Ints, Ints]:
    """[k, other k]: the questions that only the other gets right, and those that only this k does."""
    ours, others = ours[..., :, None, :], others[..., None, :, :]
    return (others > ours).sum(axis=-1), (others < ours).sum(axis=-1)


def _tango_limit(lost: Ints, gained: Ints, n: int, z: float) -> Floats:
    """The net loss, from 0 to 1, that is `z` of its own spreads above the one that was seen."""
    low, high = np.zeros(lost.shape), np.ones(lost.shape)
    for _ in range(_HALVINGS):
        loss = (low + high) / 2
        is_beyond = n * loss - (lost - gained) > z * net_loss_sd(lost, gained, n, loss)
        low, high = np.where(is_beyond, low, loss), np.where(is_beyond, loss, high)
    return np.asarray(((low + high) / 2).round(6))


def _against_others(values: Floats) -> Floats:
    """The highest of each k's values against the other ks, and at least 0."""
    return np.asarray(np.where(np.eye(values.shape[-1]), 0, values).max(axis=-1))


def shortfall_limits(outcomes: Floats) -> tuple[Floats, Floats]:
    """For each k, limits on the accuracy of the best k less its own."""
    settings, n = outcomes.shape[-2:]
    worst, best = (np.nan_to_num(outcomes, nan=verdict) for verdict in (0, 1))
    low = _tango_limit(*_lost_and_gained(best, worst), n, -_z(settings))
    high = _tango_limit(*_lost_and_gained(worst, best), n, _z(settings))
    return _against_others(low), _against_others(high)


def questions_to_show(outcomes: Floats, at: int, tolerance: float) -> int | None:
    """About how many questions in all would show that the k `at` is within `tolerance` of the best.

    That is if the rates stay as they are. None where they are too near the tolerance, or beyond it.
    """
    settings, n = outcomes.shape
    worst, best = (np.nan_to_num(outcomes, nan=verdict) for verdict in (0, 1))
    lost, gained = (np.delete(counts[at], at) / n for counts in _lost_and_gained(worst, best))
    room = tolerance - (lost - gained)
    if (room <= 0).any():
        return None
    margin = _z(settings) * net_loss_sd(lost, gained, 1, tolerance)
    # With no answer changed so far, one in `n` is allowed for.
    spread = np.sqrt(np.maximum(lost + gained - (lost - gained) ** 2, 1 / n))
    sizes = np.geomspace(n + 1, max(n + 1, MOST_QUESTIONS), 1000)
    # The comparisons share this k's answers, so their product errs on the safe side.
    power = ndtr((np.sqrt(sizes)[:, None] * room - margin) / spread).prod(axis=-1)
    enough = sizes[power >= POWER]
    return _rounded_up(enough[0]) if len(enough) else None


def _rounded_up(count: float) -> int:
    """To two figures."""
    step = int(10 ** max(0, math.floor(math.log10(count)) - 1))
    return math.ceil(count / step) * step
