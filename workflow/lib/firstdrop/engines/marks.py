"""How a model ends its turn and sets off its thinking, as its chat template shows."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

# Renders a conversation. Its keywords go to the template.
Render = Callable[..., str]

_QUESTION, _THOUGHT, _ANSWER = "\ue000question\ue000", "\ue000thought\ue000", "\ue000answer\ue000"
_ASKED = {"role": "user", "content": _QUESTION}
_ANSWERED = {"role": "assistant", "content": _ANSWER}
# The ways in which templates expect to be given an assistant's thinking.
_THOUGHT_OUT: list[dict[str, Any]] = [
    dict.fromkeys(("reasoning_content", "reasoning", "thinking"), _THOUGHT),
    {"content": [{"type": "thinking", "thinking": _THOUGHT}, {"type": "text", "text": _ANSWER}]},
]
_TAG = re.compile(r"<[^<>\s'\"]+>|\[[/|]?[A-Z][A-Z_ ]+\|?\]|◁[^◁▷\s]+▷")
# In gpt-oss's format, these part the messages within one turn.
_HARMONY = "<|end|><|start|>assistant<|channel|>final<|message|>"

# The marks that are in use. They serve where the template shows none, or is not to be had.
_WORD = r"(?:think(?:ing)?|thoughts?|reasoning)"
THINKING_STARTS = (
    rf"(?i:<(?:\w+:|(?!end|stop)\w+_)?{_WORD}>)",  # Qwen, DeepSeek, GLM, Phi, EXAONE, Seed-OSS
    rf"(?i:<\|(?:(?:start|begin)_(?:of_)?{_WORD}|{_WORD}_(?:start|begin))\|>)",  # Cohere
    r"\[THINK\]|◁think▷|<\|inner_prefix\|>",  # Magistral, Kimi, Apertus
    r"<\|channel\|>|^analysis(?=[A-Z])",  # gpt-oss, with and without special tokens
    r"<\|channel>|^thought\n",  # Gemma, likewise
    r"Here(?: is|'s) my thought process:|Here are my reasoning steps:",  # Granite, Apriel
)
THINKING_ENDS = (
    rf"(?i:</(?:\w+[:_])?{_WORD}>)",
    rf"(?i:<\|(?:end_(?:of_)?{_WORD}|{_WORD}_end)\|>)",
    r"\[/THINK\]|◁/think▷|<\|inner_suffix\|>",
    r"<\|channel\|>final[^<]*(?:<\|constrain\|>[^<]*)?<\|message\|>|assistantfinal",
    r"<channel\|>",
    r"Here(?: is|'s) my response:|\[BEGIN FINAL RESPONSE\]",
)
TURN_ENDS = (
    r"<\|(?:im_end|eot_id|eot|endoftext|end_of_text|return|user|END_OF_TURN_TOKEN)\|>",
    r"<end_of_turn>|<turn\|>|<seed:eos>|\[\|endofturn\|\]|<｜end▁of▁sentence｜>",
)
# Some models wrap the answer that follows their thinking.
ANSWER_OPENS = r"<(?:answer|response)>|<\|(?:START_(?:RESPONSE|TEXT)|begin_of_solution)\|>"
ANSWER_CLOSES = (
    r"</(?:answer|response)>|<\|(?:END_(?:RESPONSE|TEXT)|end_of_solution)\|>|\[END FINAL RESPONSE\]"
)


class Marks(NamedTuple):
    """Text that parts a reply. The `bare_` forms are what is left without special tokens."""

    turn_ends: list[str] = []
    thinking_starts: list[str] = []
    thinking_ends: list[str] = []
    bare_turn_ends: list[str] = []
    bare_thinking_starts: list[str] = []
    bare_thinking_ends: list[str] = []
    # Whether the end of thinking is special tokens alone, so that nothing of it would be left.
    thinking_end_vanishes: bool = False
    # What the prompt has after the user's message. It may open the thinking.
    prompt_ending: str = ""


def _attempt(render: Render, *turns: dict[str, Any], **options: Any) -> str:
    """Empty where the template rejects the conversation, which it may do with any exception."""
    with suppress(Exception):
        return render(list(turns), **options)
    return ""


def _between(text: str, first: str, second: str) -> str:
    found = re.search(f"{first}(.*?){second}", text, re.S)
    return found[1] if found else ""


def _beyond(prompt_ending: str, text: str) -> str:
    """The part of `text` that the model writes, as the prompt does not hold it."""
    shared = len(list(takewhile(bool, map(str.__eq__, prompt_ending, text, strict=False))))
    split_tags = (tag.start() for tag in _TAG.finditer(text) if tag.start() < shared < tag.end())
    return text[next(split_tags, shared) :].strip()


def _thinking_marks(render: Render, source: str, prompt_ending: str) -> Iterator[tuple[str, str]]:
    """Pairs of a start and an end. Either may be empty."""
    for fields in _THOUGHT_OUT:
        text = _attempt(render, _ASKED, _ANSWERED | fields)
        if end := _between(text, _THOUGHT, _ANSWER).strip():
            before = _between(text, _QUESTION, _THOUGHT)
            # Where the prompt opens the thinking, the model has nothing left to write.
            yield _beyond(prompt_ending, before) or "".join(_TAG.findall(before)[-1:]), end
    # Other templates show the end only by dropping what precedes it from earlier turns.
    for tag in dict.fromkeys(_TAG.findall(source)):
        text = _attempt(render, _ASKED, _ANSWERED | {"content": _THOUGHT + tag + _ANSWER}, _ASKED)
        if _ANSWER in text and _THOUGHT not in text:
            yield tag.replace("/", "", 1) if "/" in tag else "", tag
    # Or by a header that every answer has.
    before = _between(_attempt(render, _ASKED, _ANSWERED), _QUESTION, _ANSWER)
    if before.startswith(prompt_ending) and _TAG.search(header := before[len(prompt_ending) :]):
        yield "", header.strip()


def _turn_end(gaps: list[str], control_tokens: Collection[str], within_turn: str) -> str:
    """The first control token after an answer or, in a template without any, the text there."""
    for gap in gaps:
        gap = re.sub(ANSWER_CLOSES, "", gap)
        if found := [
            (gap.index(token), -len(token), token) for token in control_tokens if token in gap
        ]:
            token = min(found)[2]
            return "" if token in within_turn else token
    return gaps[-1].rstrip()


def read_marks(
    render: Render,
    source: str,
    control_tokens: Collection[str],
    special_tokens: Collection[str],
    listed_stops: Collection[str],
) -> Marks:
    """Render short conversations, and see what the template in `source` writes around each part.

    `listed_stops` are the tokens at which the model's config files already end a reply.
    """

    def bare(text: str) -> str:
        for token in special_tokens:
            text = text.replace(token, "")
        return text

    prompt_ending = _attempt(render, _ASKED, add_generation_prompt=True).partition(_QUESTION)[2]
    pairs = list(_thinking_marks(render, source, prompt_ending))
    starts, ends = (sorted({pair[side] for pair in pairs} - {""}) for side in (0, 1))

    # GLM writes nothing after the last answer: its turn ends where the user's next one starts.
    gaps = [
        _attempt(render, _ASKED, _ANSWERED).partition(_ANSWER)[2],
        _between(_attempt(render, _ASKED, _ANSWERED, _ASKED), _ANSWER, _QUESTION),
    ]
    within_turn = "".join([*starts, *ends, _HARMONY if "<|channel|>" in source else ""])
    turn_end = _turn_end(gaps, control_tokens, within_turn)
    # A server that runs past the end and drops special tokens leaves the next speaker's name.
    runs_on = turn_end in special_tokens and turn_end not in listed_stops
    speakers = [bare(text) for text in (gaps[1], prompt_ending) if runs_on]

    vanishes = any(start and not bare(end).strip() for start, end in pairs) or any(
        re.fullmatch("|".join(THINKING_ENDS), token) for token in special_tokens
    )

    def visible(marks: list[str]) -> list[str]:
        return sorted({bare(mark).strip() for mark in marks} - {"", *marks})

    return Marks(
        turn_ends=[turn_end] if turn_end.strip() else [],
        thinking_starts=starts,
        thinking_ends=ends,
        bare_turn_ends=[name for name in speakers if name.strip() and name.endswith("\n")],
        bare_thinking_starts=visible(starts),
        bare_thinking_ends=visible(ends),
        thinking_end_vanishes=vanishes,
        prompt_ending=prompt_ending,
    )
