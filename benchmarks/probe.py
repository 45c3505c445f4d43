"""The attention probe against a plain prefill, in time and in peak tensor memory."""

from itertools import accumulate

import numpy as np
import torch
from support import SMOL, setup_of

from benchmarks import timed
from firstdrop.attention.probe import probe
from firstdrop.attention.spans import Spans
from firstdrop.contexts.recipes import Kind
from firstdrop.engines.checkpoints import fetch_weights
from firstdrop.engines.torch_model import load_model

setup = setup_of(SMOL).at(8192)
fetch_weights(setup.checkpoint)
model = load_model(setup)


@torch.inference_mode()
def prefill(ids: np.ndarray, _: Spans) -> None:
    model.set_attn_implementation("sdpa")
    model.base_model(
        torch.tensor(ids[None], dtype=torch.long, device=model.device), use_cache=False
    )[0].cpu()


def measure(work, *arguments: object) -> tuple[float, float]:
    with torch.profiler.profile(profile_memory=True) as profile:
        seconds, _ = timed(work, *arguments)
    events = sorted(profile.profiler.kineto_results.events(), key=lambda event: event.start_ns())
    return (
        seconds,
        max(accumulate(event.nbytes() for event in events if event.name() == "[memory]")) / 1e6,
    )


for length in (256, 2048, 8192):  # The first warms both sides up.
    ids = np.random.default_rng(0).integers(10, 40000, length).astype(np.int32)
    count = (length - 64) // 64
    spans = Spans(
        32,
        np.full(count, 64),
        np.resize([Kind.GOLD, Kind.HARD, Kind.EASY], count),
        length,
        (length - 20, length - 8),
    )
    plain, probed = measure(prefill, ids, spans), measure(probe, model, ids, spans)
    print(
        f"{length} tokens: prefill {plain[0]:.2f} s, probe {probed[0]:.2f} s,"
        f" {probed[0] / plain[0]:.2f}x; peak {plain[1]:.1f} MB, and {probed[1] - plain[1]:+.2f} MB"
        " with the probe"
    )
