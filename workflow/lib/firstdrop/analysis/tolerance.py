"""Limits on where a curve's loss passes a threshold, which hold on any curve that never rises.

Cells are tested in a fixed order, from each end inwards, and each run stops at the first cell that
is in doubt. A limit can be wrong only if the test of the first cell beyond the truth is, so the
tests need no allowance for their number.

`outcomes` is [cell, question], by rising share from 0%, or [study, cell, question] in a simulation.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firstdrop.analysis.statistics import Floats, Z, ratio_covariance
from firstdrop.ragged import Ints

# Z, raised for taking the best of several pools of cells, as in Williams's test of doses.
Z_POOLED = 2.05


class Bracket(NamedTuple):
    """The indexes of two cells."""

    last_under: NDArray[np.intp]  # 0 if no hard share is shown to be under the threshold
    first_over: NDArray[np.intp]  # the number of cells, if none is shown to be over it


def _bracket(is_under: NDArray[np.bool_], is_over: NDArray[np.bool_]) -> Bracket:
    """From a verdict on each cell after the first."""
    under_in_a_row = is_under.cumprod(axis=-1).sum(axis=-1)
    over_in_a_row = is_over[..., ::-1].cumprod(axis=-1).sum(axis=-1)
    return Bracket(under_in_a_row, 1 + is_over.shape[-1] - over_in_a_row)


def net_loss_sd(lost: Ints | Floats, gained: Ints | Floats, n: int, loss: float | Floats) -> Floats:
    """The spread of `lost - gained` questions if the true loss were `loss`, by Tango's score test.

    Unlike the observed spread, it does not vanish when few answers change.
    """
    linear = (2 * n - lost + gained) * loss - lost - gained
    likeliest_gains = (np.sqrt(linear**2 + 8 * n * gained * loss * (1 - loss)) - linear) / 4
    return np.asarray(np.sqrt(2 * likeliest_gains + n * loss * (1 - loss)))


def tolerance_bracket(outcomes: Floats, affordable: float) -> Bracket:
    """The last cell shown to lose at most `affordable` of accuracy, and the first to lose more.

    An unscored reply is NaN. Each limit takes those in the way that tells against it.
    """
    if not (is_unscored := np.isnan(outcomes)).any():
        return _scored_bracket(outcomes, affordable)
    is_start = (np.arange(outcomes.shape[-2]) == 0)[:, None]
    most_lost, least_lost = (
        np.where(is_unscored, as_right, outcomes) for as_right in (is_start, ~is_start)
    )
    return Bracket(
        _scored_bracket(most_lost, affordable).last_under,
        _scored_bracket(least_lost, affordable).first_over,
    )


def _scored_bracket(outcomes: Floats, affordable: float) -> Bracket:
    n = outcomes.shape[-1]
    at_0, later = outcomes[..., :1, :], outcomes[..., 1:, :]
    lost, gained = (at_0 > later).sum(axis=-1), (at_0 < later).sum(axis=-1)
    allowed = n * affordable
    is_under = lost - gained < allowed - Z * net_loss_sd(lost, gained, n, affordable)

    # A cell loses at least what those before it do, so their mean can speak for it. Otherwise one
    # lucky cell on a plateau would end the run. Only the cell's own answers can call it affordable.
    is_over = np.zeros_like(is_under)
    for start in range(lost.shape[-1]):
        pool_lost, pool_gained = (_running_mean(counts[..., start:]) for counts in (lost, gained))
        margin = Z_POOLED * net_loss_sd(pool_lost, pool_gained, n, affordable)
        # Half a question is for continuity: without it, one loss in three would be proof.
        is_over[..., start:] |= pool_lost - pool_gained - 0.5 > allowed + margin
    return _bracket(is_under, is_over)


def _running_mean(counts: Ints) -> Floats:
    return np.asarray(counts.cumsum(axis=-1) / np.arange(1, counts.shape[-1] + 1))


def half_damage_bracket(outcomes: Floats) -> Bracket:
    """The last cell shown to lose under half of what the final one does, and the first to lose more."""
    losses = outcomes[..., :1, :] - outcomes[..., 1:, :]
    total = losses[..., -1:, :]
    of_loss, shared, of_total = ratio_covariance(losses, total)
    beyond_half = (losses - total / 2).mean(axis=-1)
    margin = Z * np.sqrt(of_loss - shared + of_total / 4)
    is_under, is_over = beyond_half < -margin, beyond_half > margin
    # The final cell does all of the damage, by definition.
    is_under[..., -1], is_over[..., -1] = False, True
    return _bracket(is_under, is_over)
