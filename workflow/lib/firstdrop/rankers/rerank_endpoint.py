"""Score passages at a rerank endpoint: Cohere's shape, which vLLM and others share, or TEI's."""

import random
import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

import requests
from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, TypeAdapter

from firstdrop.config.rankers import ServedEntry
from firstdrop.engines.endpoint import (
    FIRST_WAIT,
    LONGEST_WAIT,
    MOST_WORDS,
    PASSING,
    Stopped,
    read_key,
)
from firstdrop.engines.redaction import Redactor, shown_url
from firstdrop.engines.responses import TOO_LONG, Cause, Fault, read_response
from firstdrop.errors import FirstdropError
from firstdrop.rankers.base import Pair
from firstdrop.rankers.stored import Finished
from firstdrop.store import Record

# As TEI and llama.cpp put it.
PAST_WINDOW = re.compile(rf"{TOO_LONG.pattern}|less than \d+ tokens|too large to process", re.I)
# What is kept of a passage that the server finds too long, at each try.
KEPT_SHARE = 0.8
FEWEST_CHARACTERS = 16


class Result(BaseModel):
    index: int
    score: FiniteFloat = Field(validation_alias=AliasChoices("relevance_score", "score"))


class Results(BaseModel):
    results: list[Result] = Field(validation_alias=AliasChoices("results", "data"))


BODY: TypeAdapter[Results | list[Result]] = TypeAdapter(Results | list[Result])


def _is_past_window(fault: Fault) -> bool:
    return bool(PAST_WINDOW.search(fault.words)) and not fault.may_be_crowding


def _read_scores(response: requests.Response, count: int) -> list[float]:
    """In the order of the request. Servers send them best first."""
    try:
        response.raise_for_status()
        body = BODY.validate_json(response.content)
    except requests.HTTPError, ValueError:
        # It tells the faults of any server apart, though to it no scores are a reply.
        seconds = re.fullmatch(r"\d+(\.\d+)?", response.headers.get("retry-after", ""))
        try:
            read_response(response.status_code, response.text, float(seconds[0]) if seconds else 0)
        except Fault as fault:
            if fault.status != 200 or fault.cause is Cause.BROKEN:
                raise
        raise Fault(Cause.EMPTY, f"a response with no scores: {response.text}") from None
    results = sorted(body if isinstance(body, list) else body.results, key=lambda r: r.index)
    if [result.index for result in results] != list(range(count)):
        raise Fault(Cause.EMPTY, f"{count} passages did not get a score each: {response.text}")
    return [result.score for result in results]


class RerankEndpoint:
    def __init__(self, name: str, entry: ServedEntry, url: str) -> None:
        self.name, self.entry, self.url = name, entry, url
        self.key = read_key(entry.model, name)
        self.redactor = Redactor(self.key, entry.model.secrets)
        self.stopping = threading.Event()

    def _request(self, question: str, texts: Sequence[str]) -> dict[str, Any]:
        own: dict[str, Any] = {"model": self.entry.id, "documents": texts}
        if self.entry.api == "tei":
            # A cut that the server made could not be counted.
            own = {"texts": texts, "raw_scores": True, "truncate": False}
        fields = {"query": question, **own, **self.entry.request_options}
        return {key: value for key, value in fields.items() if value is not None}

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Given as `auth`, without which requests would send what ~/.netrc holds."""
        if self.key:
            request.headers["Authorization"] = f"Bearer {self.key}"
        return request

    def _send(self, question: str, texts: Sequence[str]) -> list[float]:
        if self.stopping.is_set():
            raise Stopped
        body, timeout = self._request(question, texts), self.entry.timeout_seconds
        try:
            response = requests.post(self.url, json=body, auth=self._sign, timeout=timeout)
        except requests.Timeout as error:
            raise Fault(Cause.TIMEOUT, type(error).__name__) from None
        except requests.RequestException as error:
            raise Fault(Cause.UNREACHABLE, type(error).__name__) from None
        return _read_scores(response, len(texts))

    def _send_until_answered(self, question: str, texts: Sequence[str]) -> list[float]:
        for retry in range(self.entry.retries):
            try:
                return self._send(question, texts)
            except Fault as fault:
                if fault.cause not in PASSING or _is_past_window(fault):
                    raise
                backoff = FIRST_WAIT * 2 ** min(retry, 6) * random.uniform(0.75, 1)
                self.stopping.wait(min(fault.wait or backoff, LONGEST_WAIT))
        return self._send(question, texts)

    def _explain(self, fault: Fault) -> FirstdropError:
        setting = f"rankers.{self.name}"
        problems = {
            Cause.KEY: f"refused the key. Check {self.entry.api_key_env or 'api_key_env'}",
            Cause.QUOTA: "has no quota left",
            Cause.ADDRESS: f"does not know the model {self.entry.id}, or base_url is wrong",
            Cause.TIMEOUT: f"gave no answer in time ({setting}.timeout_seconds)",
            Cause.UNREACHABLE: "could not be reached",
            Cause.PROMPT: f"rejected a request. Check {setting}.api and request_options",
        }
        status = f"HTTP {fault.status}: " if fault.status != 200 else ""
        words = " ".join(self.redactor.error(fault.words).split())[:MOST_WORDS]
        return FirstdropError(
            f"{self.name} at {shown_url(self.entry.base_url)} {problems.get(fault.cause, 'failed')}."
            f" Finished scores are stored. {status}{words}"
        )

    def _records(self, question: str, texts: Sequence[str], is_cut: bool = False) -> list[Record]:
        """A request that is rejected is halved, and a lone passage that is too long is shortened."""
        try:
            scores = self._send_until_answered(question, texts)
        except Fault as fault:
            is_long, half = _is_past_window(fault), len(texts) // 2
            if half and (is_long or fault.cause is Cause.PROMPT):
                return self._records(question, texts[:half]) + self._records(question, texts[half:])
            if is_long and len(texts[0]) > FEWEST_CHARACTERS:
                return self._records(question, [texts[0][: int(KEPT_SHARE * len(texts[0]))]], True)
            raise self._explain(fault) from None
        return [{"score": score, "cut": is_cut} for score in scores]

    def _finish(self, pairs: Sequence[Pair], rows: list[int]) -> Finished:
        try:
            records = self._records(pairs[rows[0]][0], [pairs[row][1] for row in rows])
        except Exception:
            self.stopping.set()
            raise
        return list(zip(rows, records, strict=True))

    def score(self, pairs: Sequence[Pair]) -> Iterator[Finished]:
        """After a failure nothing new is sent, but what is paid for is collected."""
        rows_of = defaultdict(list)
        for row, (question, _) in enumerate(pairs):
            rows_of[question].append(row)
        size = self.entry.passages_at_once
        failures = []
        with ThreadPoolExecutor(self.entry.concurrency) as pool:
            try:
                for sent in as_completed(
                    pool.submit(self._finish, pairs, rows[start : start + size])
                    for rows in rows_of.values()
                    for start in range(0, len(rows), size)
                ):
                    if (error := sent.exception()) is None:
                        yield sent.result()
                    elif not isinstance(error, Stopped):
                        failures.append(error)
            finally:
                self.stopping.set()
        if failures:
            raise failures[0]
