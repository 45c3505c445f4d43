"""Stable digests, and random orders made from them.

Orders come from hashes, not from a generator's stream: they are the same under any NumPy release,
and an item keeps its place when others are added.
"""

import hashlib
import json

import numpy as np
from numpy.typing import NDArray


def digest(value: object) -> str:
    """128 bits that stand for any JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def token_digest(ids: NDArray[np.int32]) -> str:
    return hashlib.sha256(np.ascontiguousarray(ids, dtype="<i4").data).hexdigest()[:32]


def key_of(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


def seed_of(*parts: str | int) -> int:
    return key_of(json.dumps(parts))


def priorities(seed: int, keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """A uniform 64-bit number for each key, by SplitMix64. Distinct keys never tie."""
    mixed = keys * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return np.asarray(mixed)


def shuffled(seed: int, count: int) -> NDArray[np.intp]:
    return np.argsort(priorities(seed, np.arange(count, dtype=np.uint64)))
