"""Faults of a served model. Each ends in the right answer or a clear error, and nothing is paid for twice."""

import time
from collections import Counter
from functools import partial

import pytest
from stub_server import completion, failure
from support import SMOL, config_with, hit_ids, invented_data, make_pool, setup_of

from firstdrop.engines.answerer import Answerer
from firstdrop.engines.base import Prompt
from firstdrop.engines.verdicts import Arbiter, parse_verdict
from firstdrop.errors import FirstdropError
from firstdrop.hashing import digest
from firstdrop.pools.leaks import WORDS, filter_leaks

MESSAGES = [f"message {n}" for n in range(12)]
KEY = "sk-very-secret"


@pytest.fixture
def ask(server, tmp_path, chat, monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)

    def ask(messages=MESSAGES, **settings):
        defaults = {
            "engine": "openai",
            "base_url": server.url,
            "api_key_env": "TEST_KEY",
            "concurrency": 3,
            "retries": 1,
        }
        prompts = [
            Prompt(digest(text), partial(chat.message_ids, text), partial(str, text))
            for text in messages
        ]
        replies = Answerer(
            setup_of("served", **defaults | settings), tmp_path, "replies", "p"
        ).answer(prompts, "")
        return [replies[prompt.key] for prompt in prompts]

    return ask


def fail_on(server, fault, first_tries):
    def respond(message, tries):
        return (
            fault()
            if message == MESSAGES[5] and tries <= first_tries
            else completion(message.upper())
        )

    server.respond = respond


PASSING = {
    "429": lambda: failure(429, Retry_After="0.2"),
    "500": lambda: failure(500),
    "time-out": lambda: time.sleep(3) or completion("late"),
    "empty": lambda: completion(None, spent=0),
    "no choices": lambda: (200, {"choices": []}, {}),
}


@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_retried(server, ask, fault):
    fail_on(server, PASSING[fault], 1)
    assert [reply.reply for reply in ask(timeout_seconds=1.5)] == [
        message.upper() for message in MESSAGES
    ]
    assert Counter(server.messages) == Counter([*MESSAGES, MESSAGES[5]])


@pytest.mark.parametrize(
    ("fault", "message", "tries"),
    [
        (lambda: failure(500, message=f"bad {KEY}"), "failed", 2),
        (lambda: failure(429, "insufficient_quota"), "no quota left", 1),
        (
            lambda: failure(401, message=f"Wrong key {KEY[:9]}"),
            "refused the key. Check TEST_KEY",
            1,
        ),
        (lambda: failure(404, "model_not_found"), "does not know the model served", 1),
        (lambda: completion("", spent=0), "empty reply", 3),
        (lambda: completion("Long", spent=200), "wrote 200 tokens .*max_tokens: 32", 1),
        (
            lambda: completion("Os", finish_reason="length", spent=1),
            "cut a reply off at 1 of 32",
            1,
        ),
    ],
)
def test_a_lasting_fault_stops_the_job_and_loses_nothing(
    server, ask, tmp_path, fault, message, tries
):
    fail_on(server, fault, 99)
    with pytest.raises(FirstdropError, match=message) as caught:
        ask()
    assert "sk-" not in str(caught.value)
    assert server.messages.count(MESSAGES[5]) == tries
    fail_on(server, fault, 0)
    assert [reply.reply for reply in ask()] == [message.upper() for message in MESSAGES]
    assert Counter(server.messages) == Counter(MESSAGES + [MESSAGES[5]] * tries)
    assert not any(KEY in file.read_text() for file in tmp_path.rglob("*.*"))


def test_a_bad_key_stops_before_the_rest_is_sent(server, ask):
    server.respond = lambda *_: failure(401)
    with pytest.raises(FirstdropError):
        ask()
    assert len(server.requests) == 3


def test_a_refusal_is_kept_as_one(server, ask):
    fail_on(server, lambda: completion(None, refusal="No."), 99)
    assert ask()[5].finish_reason == ask()[5].finish_reason == "refusal"
    assert len(server.requests) == len(MESSAGES)


@pytest.mark.parametrize(("key", "stored"), [("1984", "In 1984."), (KEY, "In [key].")])
def test_a_reply_loses_a_secret_but_not_a_placeholder(server, ask, monkeypatch, key, stored):
    monkeypatch.setenv("TEST_KEY", key)
    server.respond = lambda *_: completion(f"In {key}.")
    assert ask(["When?"])[0].reply == stored


def test_an_error_loses_even_a_short_key(server, ask, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "hunter2")
    server.respond = lambda *_: failure(400, message="No access for hunter2.")
    with pytest.raises(FirstdropError, match=r"No access for \[key\]"):
        ask(["When?"])


def test_openais_key_goes_to_no_other_host(server, ask, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    ask(api_key_env=None)
    assert {request["key"] for request in server.requests} == {"Bearer none"}
    with pytest.raises(FirstdropError, match="environment variable UNSET_KEY"):
        ask(["new"], api_key_env="UNSET_KEY")


@pytest.mark.parametrize(("setting", "scale"), [("tokenizer", 1), ("stand_in_tokenizer", 0.6)])
def test_a_server_that_truncates_every_prompt_is_caught(server, ask, chat, setting, scale):
    messages = [f"{n} " + "many words " * 1500 for n in range(3)]

    def serve(window):
        server.respond = lambda text, _: completion(
            "x", min(window, round(scale * len(chat.message_ids(text))))
        )

    serve(1024)
    with pytest.raises(FirstdropError, match="counted 1024 tokens in a prompt of 30"):
        ask(messages, **{setting: SMOL})
    serve(9999)
    assert all(reply.served_tokens > 1024 for reply in ask(messages, **{setting: SMOL}))


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("CORRECT", True), ("INCORRECT", False), ("**Incorrect.**", False), ("IN\u200bCORRECT", False),
        ("It names Oslo.\nVerdict: CORRECT", True), ("Incorrect. It names Rome.", False),
        ("not correct", None), ("Respond with one word: CORRECT or INCORRECT.", None), ("", None),
        ("CORRECT\nINCORRECT", None), ("Correct answer is Rome", None),
        ("Correct, or rather not correct", None),
    ],
)  # fmt: skip
def test_verdicts_are_read_strictly(reply, expected):
    assert parse_verdict(reply, "CORRECT", "INCORRECT") is expected


def arbiter_at(server, store):
    return Arbiter(
        setup_of("served", engine="openai", base_url=server.url), store, "verdicts", "p", WORDS
    )


def test_an_unreadable_verdict_is_asked_again_then_unscored(server, tmp_path):
    answers = {"clear": "YES", "slow": "Hmm", "never": "Hmm"}
    server.respond = lambda text, _: completion(
        "NO" if text.startswith("slow\n") else answers[text.split()[0]]
    )
    for _ in range(2):
        arbiter = arbiter_at(server, tmp_path)
        assert arbiter.decide(list(answers), "") == [True, False, None]
        assert len(server.requests) == 6
    with pytest.raises(FirstdropError, match="1 of 3 verdicts"):
        arbiter.require_readable([True, False, None], 0.05, "judge.max_unscored")


def test_the_leak_filter_goes_only_as_deep_as_each_length_needs(server, tmp_path):
    pool = make_pool(
        tmp_path,
        invented_data(tmp_path, questions=2),
        {"grid": {"lengths": [4096], "questions": 2}},
    )
    texts, first = pool.passages("text")["text"], pool.questions("hits")["hits"][0].to_list()
    verdicts = {texts[first[0]]: "YES", texts[first[2]]: "Perhaps"}
    server.respond = lambda text, _: completion(
        next((v for t, v in verdicts.items() if t in text), "NO")
    )
    settings = config_with({"leak_filter": {"max_unscored": 0.2}}).leak_filter

    def run(length):
        return filter_leaks(
            pool,
            arbiter_at(server, tmp_path),
            "{question} {answers} {passage}",
            settings,
            length,
            0,
            2,
        ).row(0, named=True)

    short = run(1024)
    assert (short["leaking"], short["unscored"]) == ([first[0]], [first[2]])
    assert short["hits"] == [first[1], *first[3 : len(short["hits"]) + 2]]
    # Beside the hits that are kept: one leak, and three tries at the unreadable one.
    assert len(server.requests) == len(short["hits"]) + 4
    long = run(4096)
    assert long["hits"][: len(short["hits"])] == short["hits"]
    assert len(server.requests) == len(long["hits"]) + 4 < len(next(iter(hit_ids(pool).values())))
