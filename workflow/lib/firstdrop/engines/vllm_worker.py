"""Sets the attention temperature inside vLLM's workers, which import this before they build the model.

The scale must be right from the start: kernels, captured graphs and cached prefixes all keep it.
"""

import functools
import os
from typing import Any

from vllm.model_executor.layers.attention import Attention

from firstdrop.engines.vllm_engine import TEMPERATURE_VARIABLE

_build = Attention.__init__


@functools.wraps(_build)
def _build_with_temperature(
    layer: Any, num_heads: int, head_size: int, scale: float, *rest: Any, **options: Any
) -> None:
    _build(
        layer,
        num_heads,
        head_size,
        scale / float(os.environ[TEMPERATURE_VARIABLE]),
        *rest,
        **options,
    )
    layer.usual_scale = scale


Attention.__init__ = _build_with_temperature


class TemperatureExtension:
    def attention_temperatures(self: Any) -> list[float]:
        """What each layer's kernel really uses."""
        registered = self.vllm_config.compilation_config.static_forward_context.values()
        layers = [layer for layer in registered if isinstance(layer, Attention)]
        return [float(getattr(layer, "usual_scale", 0) / layer.impl.scale) for layer in layers]
