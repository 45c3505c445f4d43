"""Ways to read a context that take more than one call of the model."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from firstdrop.cells import Reading
from firstdrop.config.document_format import GAP, sides_of
from firstdrop.engines.chat import fill

if TYPE_CHECKING:
    from firstdrop.contexts.context import Context
    from firstdrop.generation.steps import Outcome, Reader

# For the estimate: a prompt without its passages, and a window's answer in the list of them.
FRAME_TOKENS = 80
CANDIDATE_TOKENS = 24
PASSAGE_TOKENS = 137


@dataclass(frozen=True)
class QuoteFirst(Reading):
    """The model quotes what answers the question, and then answers from its quotation alone."""

    template: str
    quote_tokens: int

    @property
    def extra_tokens(self) -> int:
        return self.quote_tokens + len(self.template.encode()) // 2

    def calls(self, tokens: float) -> float:
        return 2

    def prompt_tokens(self, tokens: float) -> float:
        return tokens + FRAME_TOKENS + self.quote_tokens

    def read(self, reader: Reader, contexts: Sequence[Context]) -> list[Outcome]:
        from firstdrop.generation.steps import Call, Outcome

        def quoting(context: Context) -> Call:
            question = reader.question(context)
            before, after = (fill(side, question=question) for side in sides_of(self.template))
            return Call("Quote", context, before, range(len(context)), after)

        quotes = reader.ask([[quoting(context)] for context in contexts], self.quote_tokens)
        answers = reader.ask(
            [
                Call(
                    "Answer",
                    context,
                    context.frame.before + GAP + quote.answer + context.frame.after,
                )
                for quote in steps
                if quote.answer is not None
            ]
            for context, steps in zip(contexts, quotes, strict=True)
        )
        steps = [first + second for first, second in zip(quotes, answers, strict=True)]
        return [Outcome(each, each[-1]) for each in steps]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def chosen_candidate(reply: str, candidates: Sequence[str]) -> int | None:
    """Which one `reply` names, by its number or else by its words. None if it names none."""
    number = re.search(r"\[(\d{1,5})\]|^\W*(\d{1,5})\W*$|^\s*(\d{1,5})[.):]\s", reply)
    shared = [
        len(_words(reply) & _words(each)) / (len(_words(reply) | _words(each)) or 1)
        for each in candidates
    ]
    # An answer may itself be a small number.
    is_an_answer = max(shared) == 1 and not (number and number[1])
    if number and not is_an_answer and 0 < int(number[number.lastindex or 0]) <= len(candidates):
        return int(number[number.lastindex or 0]) - 1
    return shared.index(max(shared)) if max(shared) else None


@dataclass(frozen=True)
class Windows(Reading):
    """The model answers from each run of passages, and then chooses among its answers.

    What is judged is the one answer that it chose. Its own words might list them all, and pass.
    Where it names none, the first stands.
    """

    template: str
    passages: int | None

    def windows(self, count: int) -> list[range]:
        """Of nearly one size. By default there are about as many as each has passages."""
        size = self.passages or math.ceil(math.sqrt(count)) or 1
        parts = math.ceil(count / size) or 1
        return [range(count * n // parts, count * (n + 1) // parts) for n in range(parts)]

    def calls(self, tokens: float) -> float:
        return len(self.windows(int(tokens / PASSAGE_TOKENS))) + 1

    def prompt_tokens(self, tokens: float) -> float:
        return tokens + (self.calls(tokens) - 1) * (FRAME_TOKENS + CANDIDATE_TOKENS)

    def read(self, reader: Reader, contexts: Sequence[Context]) -> list[Outcome]:
        from firstdrop.generation.steps import Call, Outcome, Step

        def distinct(steps: list[Step]) -> dict[str, Step]:
            """The first step that gave each answer, on one line."""
            found: dict[str, Step] = {}
            for step in steps:
                found.setdefault(" ".join(str(step.answer).split()), step)
            return {answer: step for answer, step in found.items() if answer} or found

        def choosing(context: Context, steps: list[Step]) -> list[Call]:
            if any(step.answer is None for step in steps) or len(distinct(steps)) == 1:
                return []
            answers = "\n".join(f"[{n}] {answer}" for n, answer in enumerate(distinct(steps), 1))
            message = fill(self.template, question=reader.question(context), answers=answers)
            return [Call("Choice", context, message)]

        def outcome(steps: list[Step], choice: list[Step]) -> Outcome:
            if failed := [step for step in steps + choice if step.answer is None]:
                return Outcome(steps + choice, failed[0])
            candidates = distinct(steps)
            at = chosen_candidate(str(choice[0].answer), list(candidates)) if choice else 0
            unread = choice[0] if at is None else None
            return Outcome(steps + choice, list(candidates.values())[at or 0], unread)

        read = reader.ask(
            [
                Call(f"Window {n}", context, context.frame.before, window, context.frame.after)
                for n, window in enumerate(self.windows(len(context)), 1)
            ]
            for context in contexts
        )
        choices = reader.ask(map(choosing, contexts, read, strict=True))
        return list(map(outcome, read, choices, strict=True))
