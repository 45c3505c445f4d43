"""The entries of the `models` and `datasets` mappings."""

from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

Count = Annotated[int, Field(gt=0, strict=True)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    def plain(self) -> dict[str, Any]:
        """As builtins in a fixed order, which is all that Snakemake can track in `params`."""
        return self.model_dump(mode="json")


class Rope(Section):
    """RoPE settings laid over the model's own for lengths above `above`."""

    above: Annotated[int, Field(ge=0)]
    parameters: dict[str, Any]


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
    id: Annotated[str, Field(min_length=1)]
    engine: Literal["transformers", "vllm", "openai"] = "transformers"
    revision: str = "main"
    window: Count | None = None
    reply_tokens: Count = 32
    thinking_tokens: Annotated[int, Field(ge=0)] = 0
    thinking_ends: Annotated[str, Field(min_length=1)] = "</think>"
    template_options: dict[str, Any] = {}
    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    rope: Rope | None = None
    gpus: Annotated[int, Field(ge=0)] | None = None
    memory_gb: Amount | None = None
    size: Size = Size()

    quantization: str | None = None
    batch_invariant: bool = False
    gpu_memory_utilization: Annotated[float, Field(gt=0, le=1)] | None = None
    enforce_eager: bool = False

    base_url: str = "https://api.openai.com/v1"
    api_key_env: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None
    tokenizer: str | None = None
    stand_in_tokenizer: str | None = None
    concurrency: Count = 8
    retries: Annotated[int, Field(ge=0)] = 6
    timeout_seconds: Amount = 600
    request_options: dict[str, Any] = {}
    price: Price | None = None

    @model_validator(mode="after")
    def _settings_suit_the_engine(self) -> Self:
        local = ("transformers", "vllm")
        engines_of = {
            **dict.fromkeys(("dtype", "rope", "gpus"), local),
            **dict.fromkeys(
                ("quantization", "batch_invariant", "gpu_memory_utilization", "enforce_eager"),
                ("vllm",),
            ),
            **dict.fromkeys(
                ("base_url", "api_key_env", "tokenizer", "stand_in_tokenizer", "request_options"),
                ("openai",),
            ),
        }
        for key, engines in engines_of.items():
            if self.engine not in engines and getattr(self, key) != Model.model_fields[key].default:
                raise ValueError(f"{key} needs engine: {' or '.join(engines)}, not {self.engine}")
        if self.tokenizer and self.stand_in_tokenizer:
            raise ValueError("give tokenizer or stand_in_tokenizer, not both")
        address = urlsplit(self.base_url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise ValueError("base_url must begin with http:// or https://")
        if address.username or address.password or address.query:
            raise ValueError(
                "base_url is recorded in the results, so it may hold no password or query. "
                "Put the key in an environment variable and name it in api_key_env"
            )
        return self

    @property
    def new_tokens(self) -> int:
        return self.reply_tokens + self.thinking_tokens

    @property
    def precision(self) -> str:
        """Follows from the config alone, as it is part of the store's key."""
        return self.dtype or ("bfloat16" if self.gpu_count else "float32")

    @property
    def gpu_count(self) -> int:
        """GPUs to ask a cluster for."""
        return int(self.engine == "vllm") if self.gpus is None else self.gpus

    @property
    def repository(self) -> str | None:
        """Where the tokenizer comes from. A hosted judge needs none."""
        return self.tokenizer or self.stand_in_tokenizer if self.engine == "openai" else self.id

    def rope_at(self, length: int) -> dict[str, Any] | None:
        scaled = self.rope and length + self.thinking_tokens > self.rope.above
        return self.rope.parameters if self.rope and scaled else None


class Source(Section):
    """A file or folder, a download, or a Hugging Face data set."""

    path: str | None = None
    url: str | None = None
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None = None
    bytes: Count | None = None
    hub: str | None = None
    name: str | None = None
    split: str = "train"
    revision: str | None = None
    columns: dict[
        Literal["id", "question", "answers", "gold", "gold_title", "gold_ids", "title", "text"], str
    ] = {}
    separator: Annotated[str, Field(min_length=1)] | None = None
    encoding: str = "utf-8-sig"

    @model_validator(mode="after")
    def _has_an_origin(self) -> Self:
        # An overlay cannot remove a key, so a local path wins over a preset's url or hub.
        if not self.path and bool(self.url) == bool(self.hub):
            raise ValueError("give one of path, url and hub")
        if self.url and not self.path and not self.sha256:
            raise ValueError("a url needs its sha256")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise ValueError(
                f"{self.encoding!r} is not an encoding; try cp1252 or utf-16"
            ) from None
        return self


def _path_alone(value: object) -> object:
    return {"path": value} if isinstance(value, str) else value


Located = Annotated[Source, BeforeValidator(_path_alone)]


class Dataset(Section):
    questions: Located
    corpus: Located
    question_text: Located | None = None
    qrels: Located | None = None
    run: Located | None = None
    retriever: Literal["rank-bm25", "tantivy"] = "rank-bm25"
    synthetic: bool = False
