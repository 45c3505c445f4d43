"""What every engine takes and gives."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from firstdrop.config.definitions import Model
from firstdrop.errors import FirstdropError

THINKING_STARTS = "<think>"

Tokens = NDArray[np.int32]


class Prompt(NamedTuple):
    """Local engines read `ids`, and served ones `message`. Both are built only when needed."""

    key: str
    ids: Callable[[], Tokens]
    message: Callable[[], str]


class Reply(NamedTuple):
    reply: str
    finish_reason: str  # stop, length or refusal
    reply_tokens: int
    served_tokens: int | None = None  # the server's count of the prompt


class Checkpoint(NamedTuple):
    """A model's files, pinned. `commit` is a fingerprint where `repository` is a local folder."""

    repository: str | None = None
    commit: str | None = None
    stop_ids: list[int] = []  # noqa: RUF012
    positions: int | None = None
    rope: dict[str, Any] | None = None

    def folder(self) -> str:
        """Where the files are. A pinned model is never looked up on the network."""
        if Path(str(self.repository)).is_dir():
            return str(self.repository)
        from huggingface_hub import try_to_load_from_cache

        file = try_to_load_from_cache(
            str(self.repository), "tokenizer_config.json", revision=self.commit
        )
        if not isinstance(file, str):
            raise FirstdropError(
                f"{self.repository} is not in this machine's Hugging Face cache. Point HF_HOME to a"
                " folder that all nodes share, and rerun with --forcerun resolve_model."
            )
        return str(Path(file).parent)


@dataclass(frozen=True)
class Setup:
    """A model, as it is run at one length and attention temperature."""

    name: str
    model: Model
    template_date: str
    checkpoint: Checkpoint = Checkpoint()  # noqa: RUF009
    length: int = 0
    temperature: float = 1.0

    def pinned(self, checkpoint_file: str | Path) -> Self:
        return replace(self, checkpoint=Checkpoint(**json.loads(Path(checkpoint_file).read_text())))

    def at(self, length: int, temperature: float = 1.0) -> Self:
        setup = replace(self, length=length, temperature=float(temperature))
        limit = setup.overrides.get("max_position_embeddings", self.checkpoint.positions)
        if limit and setup.total_tokens > limit:
            raise FirstdropError(
                f"{self.name} reads {limit} tokens by its own config, and {setup.total_tokens} were"
                f" asked for. Shorten grid.lengths, or extend it with models.{self.name}.rope."
            )
        if temperature != 1 and self.model.engine == "openai":
            raise FirstdropError(
                f"{self.name} is served, so its attention temperature cannot be set."
            )
        return setup

    @property
    def total_tokens(self) -> int:
        return self.length + self.model.thinking_tokens

    @property
    def template_options(self) -> dict[str, Any]:
        today = date.fromisoformat(self.template_date)
        return {"date_string": today.strftime("%d %b %Y"), **self.model.template_options}

    @property
    def overrides(self) -> dict[str, Any]:
        """Changes to the model's config. Both engines replace `rope_parameters` whole."""
        if not (scaling := self.model.rope_at(self.length)):
            return {}
        original = scaling.get("original_max_position_embeddings", self.checkpoint.positions)
        return {
            "rope_parameters": {**(self.checkpoint.rope or {}), **scaling},
            "max_position_embeddings": int(original * scaling.get("factor", 1)),
        }

    @property
    def identity(self) -> dict[str, Any]:
        """All that can change a reply to a given prompt, and nothing else."""
        model = self.model
        shared = {"engine": model.engine, "decoding": "greedy", "new_tokens": model.new_tokens}
        if model.engine == "openai":
            return shared | {
                "endpoint": model.base_url.rstrip("/"),
                "served_name": model.id,
                "request_options": model.request_options,
                "template_options": model.template_options,
                # Prompts are keyed by token ids, which mean a text only under their tokenizer.
                "tokenizer": self.checkpoint.commit,
            }
        return shared | {
            "commit": self.checkpoint.commit,
            "dtype": model.precision,
            "quantization": model.quantization,
            "batch_invariant": model.batch_invariant,
            "rope": model.rope_at(self.length),
            "attention_temperature": self.temperature,
        }


class Engine(Protocol):
    def generate(self, prompts: Iterable[Prompt]) -> Iterator[list[tuple[str, Reply]]]:
        """Yield each prompt's key and reply, in any order, as soon as they are finished."""


def final_answer(reply: str, finish_reason: str, model: Model) -> str | None:
    """What follows the model's thinking. None if it refused, or never came to an answer."""
    if finish_reason == "refusal":
        return None
    _, stopped_thinking, answer = reply.rpartition(model.thinking_ends)
    if reply.lstrip().startswith(THINKING_STARTS) and not stopped_thinking:
        return None
    # A server may keep the thinking back, so that a reply which ran out of tokens is empty.
    thinks = model.thinking_tokens or stopped_thinking or not reply
    if thinks and finish_reason == "length" and not (stopped_thinking and answer.strip()):
        return None
    return answer.strip()
