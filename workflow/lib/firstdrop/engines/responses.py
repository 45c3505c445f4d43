"""Read what an OpenAI-compatible server sends: a completion, or a fault and whose it is."""

import json
import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from pydantic import BaseModel, NonNegativeInt, ValidationError

ENDINGS = {
    **dict.fromkeys(("stop", "eos", "eos_token", "stop_sequence", "end_turn"), "stop"),
    **dict.fromkeys(("length", "max_tokens"), "length"),
}
BROKEN_OFF = {"error", "abort", "insufficient_system_resource"}
OUT_OF_CONTEXT = {"model_length", "model_context_window_exceeded"}
FILTERED_ENDING = re.compile(
    r"content_filter.*|refusal|safety|recitation|prohibited_content|blocklist|spii", re.IGNORECASE
)
FILTERED = re.compile(
    r"content[_ ](filter|policy|management policy)|ResponsibleAI|PROHIBITED_CONTENT"
    r"|requires moderation|was flagged",
    re.IGNORECASE,
)
TOO_LONG = re.compile(r"context[_ ](length|size|window)|max_(new_)?tokens|too long", re.IGNORECASE)
NO_ROOM = re.compile(r"context size has been exceeded|KV cache|out of memory", re.IGNORECASE)
NO_QUOTA = re.compile(r"insufficient_quota|credit balance", re.IGNORECASE)
BAD_KEY = re.compile(r"API.key.(not.valid|invalid|expired)|valid.API.key", re.IGNORECASE)
BAD_MODEL = re.compile(r"invalid.model|not a valid model|model_not_found", re.IGNORECASE)
# These repeat the request, or point to a manual.
UNSAID = {"input", "flagged_input", "url", "@type", "object"}


class Cause(Enum):
    FILTER = auto()  # The prompt or its reply is forbidden.
    PROMPT = auto()  # This request is rejected, or its reply is not understood.
    EMPTY = auto()
    BROKEN = auto()  # The server failed, perhaps because of this prompt.
    BUSY = auto()
    TIMEOUT = auto()
    UNREACHABLE = auto()
    KEY = auto()
    QUOTA = auto()
    ADDRESS = auto()


class Fault(Exception):
    """A request that brought no reply to score. `words` are the server's, where it gave any."""

    def __init__(self, cause: Cause, words: str, status: int = 200, wait: float = 0) -> None:
        super().__init__(words)
        self.cause, self.words, self.status, self.wait = cause, words, status, wait

    @property
    def may_be_crowding(self) -> bool:
        """Whether the server ran out of memory that other requests may have held."""
        return self.cause in (Cause.BROKEN, Cause.BUSY) and bool(NO_ROOM.search(self.words))


class Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    total_tokens: NonNegativeInt | None = None

    @property
    def uncounted_thinking(self) -> int:
        """Gemini counts thinking in the total alone."""
        if not self.prompt_tokens:
            return 0
        return max(0, (self.total_tokens or 0) - self.prompt_tokens - (self.completion_tokens or 0))


class Part(BaseModel):
    type: str
    text: str = ""
    refusal: str | None = None


class Message(BaseModel):
    content: str | list[Part] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None
    tool_calls: Any = None

    @property
    def parts(self) -> list[Part]:
        if isinstance(self.content, list):
            return self.content
        return [Part.model_construct(type="text", text=self.content or "")]


class Choice(BaseModel):
    message: Message | None = None
    finish_reason: str | None = None
    native_finish_reason: Any = None
    error: Any = None


class Response(BaseModel):
    choices: list[Choice] | None = None
    usage: Usage | None = None
    model: str | None = None


class Completion(NamedTuple):
    text: str
    finish_reason: str  # stop or length
    usage: Usage
    model: str | None
    thought_apart: bool = False  # whether the server sent any thinking in a field of its own


def hides_its_text(text: str, finish_reason: str, tokens: int) -> bool:
    """Whether a finished reply is blank, though the model wrote more than white space and an end."""
    return finish_reason == "stop" and not text.strip() and tokens > len(text) + 1


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [inner for key, inner in value.items() if key not in UNSAID]
    if isinstance(value, list):
        for inner in value:
            yield from _texts(inner)
    elif isinstance(value, str) and value.strip():
        yield " ".join(value.split())


def _fault(status: int, body: Any, wait: float) -> Fault:
    """Servers nest an error in many ways, so all of its text is read."""
    words = "; ".join(dict.fromkeys(_texts(body))) or "no explanation"
    is_flagged = FILTERED.search(words) or '"flagged_input":' in json.dumps(body)
    if status == 402 or NO_QUOTA.search(words):
        cause = Cause.QUOTA
    elif status in (400, 403, 422, 451) and is_flagged:
        cause = Cause.FILTER
    elif status == 403 and TOO_LONG.search(words):
        cause = Cause.PROMPT
    elif status in (401, 403, 407) or (status == 400 and BAD_KEY.search(words)):
        cause = Cause.KEY
    elif status == 500:
        cause = Cause.BROKEN
    elif status in (408, 409, 429) or status > 500:
        cause = Cause.BUSY
    elif status in (400, 413, 422) and not BAD_MODEL.search(words):
        cause = Cause.PROMPT
    else:
        cause = Cause.ADDRESS
    return Fault(cause, words, status, wait)


def _fault_inside(error: Any, wait: float) -> Fault:
    """A gateway that has already sent its 200 puts the real status in the error."""
    code = str(error.get("code")) if isinstance(error, dict) else ""
    if re.fullmatch(r"[45]\d\d", code):
        return _fault(int(code), error, wait)
    words = " ".join(_texts(error))
    if re.search(r"rate.?limit|overloaded", words, re.IGNORECASE):
        return _fault(429, error, wait)
    return _fault(400 if FILTERED.search(words) or TOO_LONG.search(words) else 500, error, wait)


def _completion(choice: Choice, usage: Usage, model: str | None) -> Completion:
    message, ending = choice.message or Message(), (choice.finish_reason or "").lower()
    text = "".join(part.text for part in message.parts if part.type == "text")
    said = f"finish_reason {choice.finish_reason}"
    if refusal := message.refusal or "".join(part.refusal or "" for part in message.parts):
        raise Fault(Cause.FILTER, refusal)
    for reason in (choice.finish_reason, choice.native_finish_reason):
        if FILTERED_ENDING.fullmatch(str(reason)):
            raise Fault(Cause.FILTER, f"finish_reason {reason}")
    if ending in BROKEN_OFF:
        raise Fault(Cause.BROKEN, said)
    if ending in OUT_OF_CONTEXT:
        raise Fault(Cause.PROMPT, f"{said}: raise the server's context size")
    tokens, reason = usage.completion_tokens or 0, ENDINGS.get(ending)
    if reason != "length" and not text.strip():
        elsewhere = [name for name, value in message if value and name != "content"]
        elsewhere += [part.type for part in message.parts if part.type != "text"]
        if elsewhere:
            raise Fault(
                Cause.PROMPT,
                f"a reply with {elsewhere[0]} and no content ({said}): if its answer was taken for"
                " thinking, mend the server's reasoning parser",
            )
        if not reason or not tokens or hides_its_text(text, reason, tokens):
            raise Fault(Cause.EMPTY, f"an empty reply of {tokens} tokens ({said})")
    if not reason:
        raise Fault(Cause.PROMPT, f"a reply that may be unfinished ({said}): {text}")
    is_parted = any(part.type != "text" for part in message.parts)
    thought_apart = is_parted or bool(message.reasoning or message.reasoning_content)
    return Completion(text, reason, usage, model, thought_apart)


def read_response(status: int, text: str, wait: float = 0) -> Completion:
    """Raises a `Fault` for all but a reply that is understood. `wait` is the server's Retry-After."""
    try:
        body = json.loads(text)
    except ValueError:
        if status != 200:
            raise _fault(status, text, wait) from None
        raise Fault(Cause.BROKEN, f"a response that is not whole JSON: {text}") from None
    if status != 200:
        raise _fault(status, body, wait)
    # Gemini wraps an error in a list.
    first = body[0] if isinstance(body, list) and body else body
    if isinstance(first, dict) and (first.get("error") or first.get("object") == "error"):
        raise _fault_inside(first.get("error") or first, wait)
    try:
        response = Response.model_validate(body)
    except ValidationError:
        raise Fault(Cause.PROMPT, f"a response that is not a chat completion: {text}") from None
    if not response.choices:
        raise Fault(Cause.EMPTY, f"a response with no choices: {text}")
    choice = response.choices[0]
    if choice.error:
        raise _fault_inside(choice.error, wait)
    return _completion(choice, response.usage or Usage(), response.model)
