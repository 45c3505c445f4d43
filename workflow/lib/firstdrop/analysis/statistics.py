"""95% intervals in which the unit is the question."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import stdtrit

Z = 1.959963984540054
Z_POWER = 0.8416212335729143  # for a power of 80%

Floats = NDArray[np.float64]


class Interval(NamedTuple):
    value: float | None = None
    low: float | None = None
    high: float | None = None


def wilson(accuracy: pl.Expr, n: pl.Expr) -> dict[str, pl.Expr]:
    centre = (accuracy + Z**2 / (2 * n)) / (1 + Z**2 / n)
    half = Z * (accuracy * (1 - accuracy) / n + Z**2 / (4 * n * n)).sqrt() / (1 + Z**2 / n)
    return {"low": (centre - half).clip(0, 1), "high": (centre + half).clip(0, 1)}


def _t(n: int) -> float:
    return float(stdtrit(n - 1, 0.975))


def mean_interval(values: Floats) -> Interval:
    if len(values) < 2:
        return Interval(float(values[0]) if len(values) else None)
    mean = float(values.mean())
    half = _t(len(values)) * float(values.std(ddof=1)) / math.sqrt(len(values))
    return Interval(mean, mean - half, mean + half)


def paired_difference(first: Floats, second: Floats) -> Interval:
    """Of two accuracies on the same questions, by Bonett and Price: never of zero width."""
    if not (n := len(first)):
        return Interval()
    gains, losses = (
        (int((a > b).sum()) + 1) / (n + 2) for a, b in ((first, second), (second, first))
    )
    half = Z * math.sqrt((gains + losses - (gains - losses) ** 2) / (n + 2))
    return Interval(
        float((first - second).mean()),
        max(gains - losses - half, -1),
        min(gains - losses + half, 1),
    )


def drop_ratio(at_0: Floats, at_10: Floats, at_100: Floats) -> Interval:
    """Fieller's interval, unclipped. It has no ends where the total drop cannot be told from zero."""
    n = len(at_0)
    early, total = at_0 - at_10, at_0 - at_100
    if not total.sum():
        return Interval()
    top, bottom = float(early.mean()), float(total.mean())
    drop = paired_difference(at_0, at_100)
    if n < 2 or drop.low is None or drop.high is None or drop.low <= 0 <= drop.high:
        return Interval(top / bottom)
    spread = np.cov(early, total) * _t(n) ** 2 / n
    a, b, c = bottom**2 - spread[1, 1], top * bottom - spread[0, 1], top**2 - spread[0, 0]
    if a <= 0:
        return Interval(top / bottom)
    half = math.sqrt(max(b * b - a * c, 0))
    return Interval(top / bottom, float((b - half) / a), float((b + half) / a))


def questions_to_see(drop: float, first: Floats, second: Floats) -> int:
    """The questions that would show a true drop of this size four times in five."""
    discordant = (int((first != second).sum()) + 2) / (len(first) + 2)
    return math.ceil((Z + Z_POWER) ** 2 * (max(discordant, drop) - drop**2) / drop**2)


def resample_weights(questions: int, draws: int, seed: int = 0) -> Floats:
    """[draw, question]. Whole questions are resampled, which keeps cells paired."""
    counts = np.random.default_rng(seed).multinomial(
        questions, np.full(questions, 1 / questions), draws
    )
    return counts / questions
