"""Greedy decoding of a batch whose prompts share prefixes, through transformers' attention interface.

Prompts are prefilled one at a time, with no padding, each starting from its neighbour's keys and
values. They are then decoded together, in place: a growing cache would be copied at every step.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from firstdrop.engines.base import Tokens

ATTENTION = "firstdrop_batch"
# Bounds the activations of a long prompt.
CHUNK_TOKENS = {"cpu": 2048, "cuda": 16384}


class _KeysStored(Exception):
    """Ends a prefill at its last layer's keys and values, as nothing after them is used."""


class Memory:
    """Keys and values for `rows` prompts, and where the next forward pass writes to them."""

    def __init__(self, rows: int, capacity: int, depth: int) -> None:
        self.shape = (rows, capacity)
        self.depth = depth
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


def _causal_attention(query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
    """The queries are those of the last keys."""
    start = keys.shape[2] - query.shape[2]
    if query.device.type != "cpu":
        # CUDA's kernels for an offset mask need as many key heads as query heads.
        keys, values = (
            t.repeat_interleave(query.shape[1] // t.shape[1], 1) for t in (keys, values)
        )
        mask = causal_lower_right(query.shape[2], keys.shape[2])
        return scaled_dot_product_attention(query, keys, values, mask, scale=scale)
    # A mask would make the CPU compute all that it hides. So the prefix and the new tokens are
    # attended to apart, and weighed by their softmax denominators.
    attend = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    output, own = attend(
        query, keys[:, :, start:], values[:, :, start:], is_causal=True, scale=scale
    )
    if start:
        on_prefix, other = attend(query, keys[:, :, :start], values[:, :, :start], scale=scale)
        output = output.lerp_(on_prefix, (other - own).sigmoid()[..., None].to(output.dtype))
    return torch.as_tensor(output)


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
        if module.layer_idx == memory.depth - 1:
            raise _KeysStored
        return (
            _causal_attention(query, keys[row, :, :end], values[row, :, :end], scaling).transpose(
                1, 2
            ),
            None,
        )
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


def _prefill(model: Any, memory: Memory, prompts: Sequence[Tokens]) -> None:
    chunk = CHUNK_TOKENS.get(model.device.type, CHUNK_TOKENS["cpu"])
    for memory.row, prompt in enumerate(prompts):
        shared = shared_length(prompts[memory.row - 1], prompt) if memory.row else 0
        if shared:
            memory.copy(memory.row - 1, memory.row, shared)
        ids = torch.tensor(prompt, dtype=torch.long, device=model.device)[None]
        places = torch.arange(len(prompt), device=model.device)[None]
        for memory.start in range(shared, len(prompt), chunk):
            span = slice(memory.start, memory.start + chunk)
            with suppress(_KeysStored):
                model(ids[:, span], position_ids=places[:, span], use_cache=False, memory=memory)


@torch.inference_mode()
def decode_batch(
    model: Any, prompts: Sequence[Tokens], new_tokens: int, stop_ids: Sequence[int]
) -> list[list[int]]:
    """The tokens generated for each prompt, with the one that stopped it."""
    # In dictionary order, each prompt's longest shared prefix is with the one before it.
    live = sorted(range(len(prompts)), key=lambda at: prompts[at].tobytes())
    memory = Memory(
        len(prompts), max(map(len, prompts)) + new_tokens, model.config.num_hidden_layers
    )
    # Each prompt's last token is left for the first step of decoding.
    _prefill(model, memory, [prompts[at][:-1] for at in live])
    said = [[int(prompt[-1])] for prompt in prompts]
    for step in range(new_tokens):
        ends = [len(prompts[at]) - 1 + step for at in live]
        positions = memory.positions = torch.tensor(ends, device=model.device)
        places = torch.arange(max(ends) + 1, device=model.device)
        memory.visible = (places <= positions[:, None])[:, None, None]
        ids = torch.tensor([said[at][-1:] for at in live], device=model.device)
        logits = model(ids, position_ids=positions[:, None], use_cache=False, memory=memory).logits
        for row, token in reversed(list(enumerate(logits[:, -1].argmax(-1).tolist()))):
            said[live[row]].append(token)
            if token in stop_ids:
                # The last live row takes its place.
                moved = live.pop()
                if row < len(live):
                    memory.copy(len(live), row, len(prompts[moved]) + step)
                    live[row] = moved
        if not live:
            break
    return [tokens[1:] for tokens in said]
