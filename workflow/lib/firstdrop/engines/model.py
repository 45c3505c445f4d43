"""A model: its entry in the config, its pinned files, and how it is run."""

import json
from abc import abstractmethod
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import Field

from firstdrop.engines.base import Engine
from firstdrop.errors import FirstdropError
from firstdrop.settings import Amount, Count, Section


class Size(Section):
    """What the estimate knows of a model. Only planning depends on it."""

    billions: Amount = 8
    active_billions: Amount | None = None
    attention_width: Count | None = None  # softmax layers x heads x head size


class Price(Section):
    """Dollars for a million tokens."""

    input: Annotated[float, Field(ge=0)]
    output: Annotated[float, Field(ge=0)]


class Model(Section):
    """An entry of `models`. Each engine has a subclass, with its own keys."""

    # The file in envs/ that its jobs run in.
    environment: ClassVar[str] = "core"
    # Whether a job loads its weights. If not, the job needs a network, and attention is out of reach.
    has_weights: ClassVar[bool] = False
    # The keys that change how a job runs, never its result.
    tuning: ClassVar[frozenset[str]] = frozenset({"size", "price"})

    id: Annotated[str, Field(min_length=1)]
    engine: str
    revision: str = "main"
    window: Count | None = None
    reply_tokens: Count = 32
    thinking_tokens: Annotated[int, Field(ge=0)] = 0
    thinking_ends: Annotated[str, Field(min_length=1)] = "</think>"
    template_options: dict[str, Any] = {}
    trust_remote_code: bool = False
    size: Size = Size()
    price: Price | None = None

    @abstractmethod
    def identity(self, setup: Setup) -> dict[str, Any]:
        """What this engine adds to the key of its replies in the store."""

    @abstractmethod
    def open(self, setup: Setup) -> Engine:
        """Start the engine. Heavy imports belong in here."""

    def tracked(self) -> dict[str, Any]:
        """The settings whose change makes its results out of date."""
        return {key: value for key, value in self.plain().items() if key not in self.tuning}

    def shown(self) -> dict[str, Any]:
        """The settings as the report prints them."""
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def new_tokens(self) -> int:
        return self.reply_tokens + self.thinking_tokens

    @property
    def repository(self) -> str | None:
        """Where the tokenizer comes from."""
        return self.id

    @property
    def has_own_tokenizer(self) -> bool:
        """If not, its lengths are approximate, and the chat template is another model's."""
        return True

    @property
    def gpu_count(self) -> int:
        """GPUs to ask a cluster for."""
        return 0

    def startup_minutes(self, usual: float) -> float:
        """The time that a job takes to load it, given `estimate.startup_minutes`."""
        return usual

    def rope_at(self, length: int) -> dict[str, Any] | None:
        """The RoPE settings that are laid over its own at this length."""
        return None


class Checkpoint(NamedTuple):
    """A model's files, pinned. `commit` is a fingerprint where `repository` is a local folder."""

    repository: str | None = None
    commit: str | None = None
    stop_ids: list[int] = []
    positions: int | None = None
    rope: dict[str, Any] | None = None
    marks: dict[str, Any] = {}  # The fields of `marks.Marks`, under the model's template options.

    def folder(self) -> str:
        """Where the files are. A pinned model is never looked up on the network."""
        if Path(str(self.repository)).is_dir():
            return str(self.repository)
        if Path(str(self.repository)).is_absolute():
            raise FirstdropError(f"There is no folder {self.repository} on this machine.")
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
    # The tokens that prompts and replies may take beyond `length`. It changes no reply.
    headroom: int = 0

    def pinned(self, checkpoint_file: str | Path) -> Self:
        return replace(self, checkpoint=Checkpoint(**json.loads(Path(checkpoint_file).read_text())))

    def at(self, length: int, temperature: float = 1.0) -> Self:
        setup = replace(self, length=length, temperature=float(temperature))
        limit = setup._positions
        if limit and setup.total_tokens > limit:
            raise FirstdropError(
                f"{self.name} reads {limit} tokens by its own config, and {setup.total_tokens} were"
                f" asked for. Shorten grid.lengths, or extend it with models.{self.name}.rope."
            )
        if temperature != 1 and not self.model.has_weights:
            raise FirstdropError(
                f"{self.name} is served, so its attention temperature cannot be set."
            )
        return setup

    @property
    def _positions(self) -> int | None:
        limit: int | None = self.overrides.get("max_position_embeddings", self.checkpoint.positions)
        return limit

    def spare_tokens(self, length: int) -> int | None:
        """The most headroom that it has at `length`, or None if its window is unknown."""
        limits = list(filter(None, (self.model.window, replace(self, length=length)._positions)))
        return min(limits) - length - self.model.thinking_tokens if limits else None

    @property
    def total_tokens(self) -> int:
        return self.length + self.model.thinking_tokens + self.headroom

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
        # A repository's own code may compute otherwise than transformers' does.
        code = {"trust_remote_code": True} if model.trust_remote_code and model.has_weights else {}
        return shared | code | model.identity(self)
