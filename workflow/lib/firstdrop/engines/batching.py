"""Greedy decoding of a batch whose prompts share prefixes, through transformers' attention interface.

Prompts are prefilled one at a time, with no padding, each starting from its neighbour's keys and
values. They are then decoded together, in place: a growing cache would be copied at every step.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from firstdrop.engines.base import Tokens

ATTENTION = "firstdrop_batch"
# On a CPU, short chunks stay in the cache and skip most of what the causal mask hides.
CHUNK_TOKENS = {"cpu": 384, "cuda": 16384}


class Memory:
    """Keys and values for `rows` prompts, and where the next forward pass writes to them."""

    def __init__(self, rows: int, capacity: int) -> None:
        self.shape = (rows, capacity)
        self.layers: dict[int, Tensor] = {}
        self.row = self.start = 0
        self.positions: Tensor | None = None  # Set while decoding: one for each live row.
        self.visible = torch.empty(0)

    def layer(self, index: int, key: Tensor) -> Tensor:
        if index not in self.layers:
            rows, capacity = self.shape
            self.layers[index] = key.new_zeros(2, rows, key.shape[1], capacity, key.shape[3])
        return self.layers[index]

    def copy(self, source: int, target: int, length: int) -> None:
        for layer in self.layers.values():
            layer[:, target, :, :length] = layer[:, source, :, :length]


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: None, *,
    scaling: float, memory: Memory, **_: Any,
) -> tuple[Tensor, None]:  # fmt: skip
    keys, values = memory.layer(module.layer_idx, key)
    rows, heads, count, size = query.shape
    if memory.positions is None:
        row, end = slice(memory.row, memory.row + 1), memory.start + count
        keys[row, :, memory.start : end] = key
        values[row, :, memory.start : end] = value
        # CUDA's kernels for an offset mask need as many key heads as query heads.
        copies = heads // key.shape[1] if query.is_cuda else 1
        seen = [t[row, :, :end] for t in (keys, values)]
        seen = [t.repeat_interleave(copies, 1) for t in seen] if copies > 1 else seen
        mask = causal_lower_right(count, end)
        output = scaled_dot_product_attention(
            query, *seen, mask, scale=scaling, enable_gqa=not query.is_cuda
        )
        return output.transpose(1, 2), None
    live, positions = torch.arange(rows, device=key.device), memory.positions.to(key.device)
    keys[live, :, positions] = key[:, :, 0]
    values[live, :, positions] = value[:, :, 0]
    end = memory.visible.shape[-1]
    # Heads that share a key head become its query rows, so that its keys are read once.
    output = scaled_dot_product_attention(
        query.reshape(rows, key.shape[1], -1, size),
        keys[:rows, :, :end],
        values[:rows, :, :end],
        memory.visible.to(key.device),
        scale=scaling,
    )
    return output.reshape(rows, 1, heads, size), None


AttentionInterface.register(ATTENTION, _attend)


def shared_length(first: Tokens, second: Tokens) -> int:
    size = min(len(first), len(second))
    different = np.flatnonzero(first[:size] != second[:size])
    return int(different[0]) if len(different) else size


def _prefill(model: Any, memory: Memory, prompts: Sequence[Tokens]) -> list[int]:
    chunk = CHUNK_TOKENS.get(model.device.type, CHUNK_TOKENS["cuda"])
    first_tokens = []
    for row, prompt in enumerate(prompts):
        shared = min(shared_length(prompts[row - 1], prompt), len(prompt) - 1) if row else 0
        if shared:
            memory.copy(row - 1, row, shared)
        ids = torch.tensor(prompt, dtype=torch.long, device=model.device)
        places = torch.arange(shared, len(prompt), device=model.device)
        for positions in places.tensor_split(-(-len(places) // chunk)):
            memory.row, memory.start = row, int(positions[0])
            is_last = memory.start + len(positions) == len(prompt)
            inputs = {"position_ids": positions[None], "use_cache": False, "memory": memory}
            if is_last:
                logits = model(ids[positions][None], logits_to_keep=1, **inputs).logits
                first_tokens.append(int(logits[0, -1].argmax()))
            else:
                model.base_model(ids[positions][None], **inputs)
    return first_tokens


@torch.inference_mode()
def decode_batch(
    model: Any, prompts: Sequence[Tokens], new_tokens: int, stop_ids: Sequence[int]
) -> list[list[int]]:
    """The tokens generated for each prompt, with the one that stopped it."""
    # In dictionary order, each prompt's longest shared prefix is with the one before it.
    live = sorted(range(len(prompts)), key=lambda at: prompts[at].tobytes())
    memory = Memory(len(prompts), max(map(len, prompts)) + new_tokens)
    replies: list[list[int]] = [[] for _ in prompts]
    tokens = _prefill(model, memory, [prompts[at] for at in live])
    for step in range(new_tokens):
        for at, token in zip(live, tokens, strict=True):
            replies[at].append(token)
        for row in reversed(range(len(live))):
            if tokens[row] in stop_ids:
                moved = live.pop()
                if row < len(live):
                    memory.copy(len(live), row, len(prompts[moved]) + step)
                    live[row] = moved
        if not live or step == new_tokens - 1:
            break
        ends = [len(prompts[at]) + step for at in live]
        positions = memory.positions = torch.tensor(ends, device=model.device)
        places = torch.arange(max(ends) + 1, device=model.device)
        memory.visible = (places <= positions[:, None])[:, None, None]
        ids = torch.tensor([replies[at][-1:] for at in live], device=model.device)
        logits = model(ids, position_ids=positions[:, None], use_cache=False, memory=memory).logits
        tokens = logits[:, -1].argmax(-1).tolist()
    return replies
