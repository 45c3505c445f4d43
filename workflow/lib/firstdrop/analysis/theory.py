"""Section 4 of the paper: attention on the gold passage as a function of the hard share p."""

import math
from dataclasses import dataclass
from typing import Self, TypeVar

from firstdrop.analysis.statistics import Floats

Share = TypeVar("Share", float, Floats)


@dataclass(frozen=True)
class Competition:
    """What weak distractors (a), hard ones (b) and other tokens (c) weigh, with the gold as 1."""

    a: float
    b: float
    c: float = 0

    @classmethod
    def from_margins(
        cls,
        weak: float,
        hard: float,
        distractor_tokens: float,
        gold_tokens: float = 1,
        other: float = 0,
        other_tokens: float = 0,
    ) -> Self:
        """Lemma 4.1, with the factor 1 / gold_tokens that the paper drops."""
        sides = ((distractor_tokens, weak), (distractor_tokens, hard), (other_tokens, other))
        return cls(*(tokens / gold_tokens * math.exp(-margin) for tokens, margin in sides))

    def gold_attention(self, p: Share) -> Share:
        return 1 / (1 + (1 - p) * self.a + p * self.b + self.c)

    def slope(self, p: Share) -> Share:
        return -(self.b - self.a) * self.gold_attention(p) ** 2

    def curvature(self, p: Share) -> Share:
        return 2 * (self.b - self.a) ** 2 * self.gold_attention(p) ** 3

    def large_context(self, p: Share) -> Share:
        """Remark 4.3, for a and b far above 1."""
        return 1 / self.a / (1 + p * (self.b / self.a - 1))

    def hard_share(self, p: Share) -> Share:
        """Of all that the distractors weigh."""
        return p * self.b / (p * self.b + (1 - p) * self.a)


def remaining_share(p: Floats, k: Floats | float) -> Floats:
    """How much of the whole fall in gold attention is still to come at p. k = 0 is a straight line."""
    return (1 - p) / (1 + k * p)
