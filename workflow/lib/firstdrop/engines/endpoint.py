"""Send one message to a server, through its passing faults and the fields that it rejects."""

import os
import random
import re
import threading
from typing import Any

import openai

from firstdrop.engines.chat import turns_of
from firstdrop.engines.model import Setup
from firstdrop.engines.openai_engine import ServedModel
from firstdrop.engines.redaction import Redactor, shown_url
from firstdrop.engines.request_fields import LIMITS, Fields
from firstdrop.engines.responses import Cause, Completion, Fault, read_response
from firstdrop.engines.traffic import Traffic
from firstdrop.errors import FirstdropError
from firstdrop.jobs import log

EMPTY_TRIES = 3
FIRST_WAIT, LONGEST_WAIT = 0.5, 120
MOST_WORDS = 600
PASSING = {Cause.BROKEN, Cause.BUSY, Cause.TIMEOUT, Cause.UNREACHABLE}
PROBE = "Say OK."


class Stopped(Exception):
    """The job is ending, so a request was not sent."""


def read_key(model: ServedModel, name: str) -> str:
    if not model.key_variable:
        return ""
    key = os.environ.get(model.key_variable, "").strip()
    if not key:
        raise FirstdropError(
            f"{name} needs a key in the environment variable {model.key_variable}."
        )
    if odd := re.search(r"[^ -~]", key):
        raise FirstdropError(
            f"The key in {model.key_variable} holds {odd[0]!r} at position {odd.start() + 1}, which"
            " no key does. Copy it again, as plain text."
        )
    return key


class Endpoint:
    """Shared by a job's threads. It raises `Fault` for what concerns one prompt alone."""

    def __init__(self, model: ServedModel, setup: Setup) -> None:
        self.model, self.name = model, setup.name
        key = read_key(model, setup.name)
        self.redactor = Redactor(key, model.secrets)
        # The SDK's own retries cannot be stopped, and do not see an error inside a 200.
        self.client = openai.OpenAI(
            base_url=model.base_url,
            api_key=key or "none",
            max_retries=0,
            timeout=model.timeout_seconds,
        )
        self.fields = Fields(model, setup)
        self.traffic = Traffic(setup.name, model.concurrency)
        self.learning = threading.Lock()
        self.stopping = threading.Event()

    def quote(self, fault: Fault) -> str:
        status = f"HTTP {fault.status}: " if fault.status != 200 else ""
        return status + " ".join(self.redactor.error(fault.words).split())[:MOST_WORDS]

    def _error(self, problem: str, fault: Fault) -> FirstdropError:
        return FirstdropError(
            f"{self.name} at {shown_url(self.model.base_url)} {problem}. Finished replies are"
            f" stored. {self.quote(fault)}"
        )

    def _explain(self, fault: Fault) -> FirstdropError:
        model = self.model
        problems = {
            Cause.KEY: f"refused the key. Check {model.key_variable or 'api_key_env'}",
            Cause.QUOTA: "has no quota left",
            Cause.ADDRESS: f"does not know the model {model.id}, or base_url is wrong",
            Cause.TIMEOUT: f"gave no answer in {model.timeout_seconds:g} s (timeout_seconds),"
            " however often asked",
            Cause.UNREACHABLE: "could not be reached. Start its server, or correct its base_url",
        }
        return self._error(problems.get(fault.cause, "failed"), fault)

    def _request(self, turns: list[Any], fields: Fields) -> Completion:
        if self.stopping.is_set():
            raise Stopped
        response: Any
        try:
            response = self.client.chat.completions.with_raw_response.create(
                model=self.model.id,
                messages=turns,
                extra_body=fields.values,
            ).http_response
        except openai.APIStatusError as error:
            response = error.response
        except openai.APITimeoutError as error:
            raise Fault(Cause.TIMEOUT, str(error)) from None
        except openai.OpenAIError as error:
            raise Fault(Cause.UNREACHABLE, str(error.__cause__ or error)) from None
        seconds = re.fullmatch(r"\d+(\.\d+)?", response.headers.get("retry-after", ""))
        return read_response(
            response.status_code, response.text, float(seconds[0]) if seconds else 0
        )

    def _send(self, turns: list[Any], fields: Fields) -> Completion:
        """A lack of room is laid to the prompt only once it has been sent alone."""
        while True:
            with self.traffic.turn() as limit:
                try:
                    return self._request(turns, fields)
                except Fault as fault:
                    if limit == 1 or not fault.may_be_crowding:
                        raise
                    self.traffic.halve(limit)

    def _send_until_answered(self, turns: list[Any], fields: Fields) -> Completion:
        retries = empties = 0
        while True:
            try:
                return self._send(turns, fields)
            except Fault as fault:
                if fault.cause in PASSING and retries < self.model.retries:
                    backoff = FIRST_WAIT * 2 ** min(retries, 6) * random.uniform(0.75, 1)
                    self.stopping.wait(min(fault.wait or backoff, LONGEST_WAIT))
                    retries += 1
                elif fault.cause is Cause.EMPTY and empties + 1 < EMPTY_TRIES:
                    empties += 1
                elif fault.cause is Cause.BROKEN and self._is_up(fields):
                    # It may have come back only now.
                    return self._send(turns, fields)
                elif fault.cause is Cause.BROKEN:
                    raise self._explain(fault) from None
                else:
                    raise

    def _is_up(self, fields: Fields) -> bool:
        """Tells a prompt that breaks the server from a server that is broken."""
        try:
            self._send(turns_of(PROBE, None), fields)
        except Fault:
            return False
        return True

    def _after_rejection(self, fields: Fields, fault: Fault) -> Fields:
        """The fields to try next. Raises where no other fields would help."""
        if fault.cause in (Cause.FILTER, Cause.EMPTY, Cause.BROKEN):
            raise fault
        if fault.cause is not Cause.PROMPT:
            raise self._explain(fault)
        if fault.status == 200 or not (names := fields.rejected_in(fault.words)):
            raise fault
        if fewer := fields.without(names):
            return fewer
        raise self._error(
            f"rejects {names[0]}, and replies may differ without it. To leave it out all the same,"
            f" set models.{self.name}.request_options: {{{names[0]}: null}}",
            fault,
        )

    def _after_overrun(self, fields: Fields, tokens: int) -> Fields:
        if renamed := fields.without(list(LIMITS)):
            return renamed
        raise FirstdropError(
            f"{self.name} wrote {tokens} tokens where {max(fields.limits)} were allowed, and a longer"
            " reply is more often judged right. Give the limit under its server's name for it in"
            f" models.{self.name}.request_options, or raise thinking_tokens if it counts thinking."
        )

    def _keep(self, fields: Fields) -> None:
        """Only fields that brought a reply are kept, so that a misread error changes no later one."""
        with self.learning:
            if fields.left_out > self.fields.left_out:
                names = ", ".join(sorted(fields.left_out - self.fields.left_out))
                log.warning("%s does not take %s, so requests now do without.", self.name, names)
                self.fields = fields

    def complete(self, message: str, system: str | None = None) -> Completion:
        fields = self.fields
        while True:
            try:
                completion = self._send_until_answered(turns_of(message, system), fields)
            except Fault as fault:
                fields = self._after_rejection(fields, fault)
                continue
            # A word is at least one token.
            tokens = completion.usage.completion_tokens or len(completion.text.split())
            if tokens <= max(fields.limits):
                self._keep(fields)
                return completion
            fields = self._after_overrun(fields, tokens)
