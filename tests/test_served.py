"""Faults of a served model. Each ends in the right answer or a clear error, and nothing is paid for twice."""

import json
import os
import shutil
import signal
import threading
import time
from collections import Counter

import polars as pl
import pytest
from asking import KEY, MESSAGES, Asker, fail_on
from stub_server import completion, failure
from support import SMOL

from firstdrop.engines.served_names import same_model
from firstdrop.engines.thinking import final_answer
from firstdrop.errors import FirstdropError
from firstdrop.generation.unscored import check_unscored
from firstdrop.hashing import digest
from firstdrop.jobs import log
from firstdrop.store import Shelf


@pytest.fixture
def ask(server, tmp_path, chat, monkeypatch):
    return Asker(server, tmp_path, chat, monkeypatch)


PASSING = {
    "429": lambda: failure(429, Retry_After="0.2"),
    "500": lambda: failure(500),
    "time-out": lambda: time.sleep(3) or completion("late"),
    "empty": lambda: completion(None, spent=0),
    "no choices": lambda: (200, {"choices": []}, {}),
    "cut JSON": lambda: (200, b'{"choices": [{"mess', {}),
    "429 in a 200": lambda: (200, {"error": {"code": 429, "message": "Busy."}}, {}),
    "502 in a choice": lambda: (
        200,
        {
            "choices": [
                {"message": {"content": "Os"}, "finish_reason": "error", "error": {"code": 502}}
            ]
        },
        {},
    ),
    "aborted": lambda: completion("Os", finish_reason="abort"),
    "a proxy's page": lambda: (502, b"<html>Bad Gateway</html>", {}),
}


@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_retried(server, ask, fault):
    fail_on(server, PASSING[fault], 1)
    assert [reply.reply for reply in ask(timeout_seconds=1.5)] == [
        message.upper() for message in MESSAGES
    ]
    assert Counter(server.messages) == Counter([*MESSAGES, MESSAGES[5]])


@pytest.mark.parametrize("room", [1, 3])
@pytest.mark.parametrize("words", ["Context size has been exceeded.", "CUDA out of memory."])
def test_prompts_that_crowd_each_other_out_are_sent_fewer_at_a_time(server, ask, room, words):
    places = threading.Semaphore(room)

    def respond(message, _):
        if not places.acquire(blocking=False):
            return failure(500, message=words)
        time.sleep(0.1)
        places.release()
        return completion(message.upper())

    server.respond = respond
    assert [reply.reply for reply in ask(concurrency=8, retries=0)] == [
        message.upper() for message in MESSAGES
    ]
    # At most those in flight fail at each halving.
    assert len(server.messages) <= len(MESSAGES) + 8 + 4 + 2


def test_a_prompt_that_has_no_room_even_alone_is_unscored(server, ask):
    fail_on(server, lambda: failure(500, message="CUDA out of memory."), 99)
    reasons = [reply.finish_reason for reply in ask()]
    assert reasons == ["error" if message == MESSAGES[5] else "stop" for message in MESSAGES]


@pytest.mark.parametrize(
    ("fault", "message", "tries"),
    [
        (lambda: failure(503, message=f"bad {KEY}"), r"failed.*503: bad \[key\]", 2),
        (lambda: failure(429, "insufficient_quota"), "no quota left", 1),
        (
            lambda: failure(401, message=f"Wrong key {KEY[:9]}"),
            "refused the key. Check TEST_KEY",
            1,
        ),
        (lambda: failure(404, "model_not_found"), "does not know the model served", 1),
        (lambda: failure(402, 402, "Add credits."), "no quota left.*Add credits", 1),
        (
            lambda: failure(400, 400, "API key not valid. Please pass a valid API key."),
            "refused the key",
            1,
        ),
        (lambda: failure(403, message="Not in your region."), "Not in your region", 1),
        (lambda: (200, {"error": {"code": 429, "message": "Slow down."}}, {}), "Slow down", 2),
        (lambda: completion("Long", spent=200), "wrote 200 tokens where 32", 2),
        (lambda: completion("Long " * 40, spent=0), "wrote 40 tokens where 32", 2),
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
    server.respond = lambda *_: failure(403, message="No access for hunter2.")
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


@pytest.mark.parametrize("template", [0, 29, 67, 400])
def test_a_stand_in_allows_for_any_size_of_template(server, ask, chat, template):
    server.respond = lambda text, _: completion("x", len(chat.encode([text])[0]) + template)
    for messages in (["Who?", "Who is it? " * 40, "many words " * 1500], ["other words " * 900]):
        assert {reply.reply for reply in ask(messages, stand_in_tokenizer=SMOL, concurrency=1)} == {
            "x"
        }


@pytest.mark.parametrize("fault", [failure(500), (200, b"<html>Log in</html>", {})])
def test_a_server_that_breaks_on_the_last_prompt_is_not_taken_for_a_bad_prompt(server, ask, fault):
    server.respond = lambda text, _: completion(text) if text in MESSAGES[:-1] else fault
    with pytest.raises(FirstdropError, match=r"failed.*(It went wrong|Log in)"):
        ask()


def test_a_key_with_a_curly_quote_is_named_and_not_shown(server, ask, monkeypatch):
    monkeypatch.setenv("TEST_KEY", f"{KEY}”")
    with pytest.raises(FirstdropError, match="TEST_KEY holds '”' at position 15") as caught:
        ask()
    assert KEY not in str(caught.value) and not server.requests


@pytest.fixture
def study(ask, caplog, monkeypatch):
    """Six questions of two prompts each. Gives the log."""
    monkeypatch.setattr(log, "handlers", [caplog.handler])

    def run(**settings):
        setup = ask.setup(**settings)
        rows = [
            (text, *reply[:2], final_answer(*reply[:2], setup))
            for text, reply in zip(MESSAGES, ask(**settings), strict=True)
        ]
        table = pl.DataFrame(
            rows, ["prompt_hash", "reply", "finish_reason", "answer"], orient="row"
        )
        ids = [f"q{n // 2}" for n in range(12)]
        check_unscored(table, pl.DataFrame({"question_id": ids, "prompt_hash": MESSAGES}), setup)
        return caplog.text

    return run


def failing(server, messages, code):
    server.respond = lambda text, _: failure(400, code) if text in messages else completion(text)


@pytest.mark.parametrize("code", ["content_filter", "context_length_exceeded"])
def test_one_question_with_no_answer_is_named_and_the_study_goes_on(server, study, code):
    failing(server, MESSAGES[4:6], code)
    assert (
        f'2 of 12 prompts. Questions: q2. 2 of them: "HTTP 400: It went wrong.; {code}"' in study()
    )
    with pytest.raises(FirstdropError, match="q2"):
        study(max_unscored=0)


def test_many_refusals_stop_every_run_until_they_are_allowed_or_deleted(server, study, tmp_path):
    failing(server, MESSAGES[3:6], "content_filter")
    for _ in range(2):
        with pytest.raises(FirstdropError, match=r"3 of 12 .*q1, q2.*models.m.max_unscored"):
            study()
    assert "They are unscored" in study(max_unscored=0.25)
    assert len(server.requests) == 12
    failing(server, [], None)
    shutil.rmtree(next(tmp_path.rglob("refused")))
    study(max_unscored=0)
    assert sorted(server.messages[12:]) == MESSAGES[3:6]


def test_prompts_that_were_too_long_are_asked_again_once_there_is_room(server, study):
    failing(server, MESSAGES[3:], "context_length_exceeded")
    with pytest.raises(FirstdropError, match=r"9 of 12 .*context_length_exceeded"):
        study()
    failing(server, [], None)
    study(max_unscored=0)
    assert len(server.requests) == 12 + 9


def test_a_server_that_rejects_everything_is_not_sent_everything(server, ask):
    server.respond = lambda *_: failure(400, message="Never.")
    with pytest.raises(FirstdropError, match=r"no more were sent.*Never"):
        ask([str(n) for n in range(300)])
    assert len(server.requests) < 60


def answer_as(server, name):
    server.respond = lambda text, _: (200, completion(name or text)[1] | {"model": name}, {})


def test_another_model_under_one_name_is_never_stored(server, ask):
    for at, name in enumerate([None, "large", "large-2025-01-31", "openai/large"]):
        answer_as(server, name)
        ask([MESSAGES[at]])
    for name in ("small", "large-2025-06-30"):
        answer_as(server, name)
        with pytest.raises(FirstdropError, match=f"and now by {name}.*edition.*aliases"):
            ask(partition="another length")
    answer_as(server, "large")
    assert {reply.reply for reply in ask(partition="another length")} == {"large"}
    answer_as(server, "small")
    assert {reply.reply for reply in ask(edition=2)} == {"small"}
    answer_as(server, "renamed")
    assert ask(["new"], edition=2, aliases=["small", "renamed"])[0].reply == "renamed"


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("gpt-4", "gpt-4-0613", True), ("azure/gpt-4o", "openai/GPT-4o-2024-08-06", True),
        ("llama3:latest", "llama3", True), ("mistral-large-latest", "mistral-large-2411", True),
        ("Qwen/Qwen3-8B@main", "Qwen3-8B", True), ("models/gemini-2.5-pro", "gemini-2.5-pro", True),
        ("gpt-4o", "gpt-4o-mini", False), ("llama3:8b", "llama3:70b", False),
        ("DeepSeek-R1", "DeepSeek-R1-0528", False), ("/runs/a/final", "/runs/b/final", False),
        ("checkpoint-1000", "checkpoint-2000", False), ("ours/tuned", "theirs/tuned", False),
    ],
)  # fmt: skip
def test_names_of_one_model(first, second, expected):
    assert same_model(first, second) is same_model(second, first) is expected


def test_what_the_first_release_misread_is_mended_without_asking(server, ask, tmp_path):
    texts = {"half": "Oslo \ud83d", "hidden": ""}
    Shelf(tmp_path, "replies", ask.setup().identity, "p").append(
        (digest(key), {"reply": text, "finish_reason": "stop", "reply_tokens": 4})
        for key, text in texts.items()
    )
    half, hidden = ask(list(texts))
    assert (half.reply, hidden.finish_reason, server.requests) == ("Oslo \ufffd", "error", [])
    server.respond = lambda *_: completion("\ude00 🙂")
    assert ask(["new"])[0].reply == "\ufffd 🙂"


def test_secrets_in_options_and_in_the_path_are_shown_nowhere(server, ask, tmp_path):
    settings = {
        "base_url": server.url.replace("/v1", "/path-TOPSECRET/v1"),
        "request_options": {
            "extra": {"x": ["Bearer option-TOPSECRET"]},
            "pin_key": 7654321,
            "seed": 1,
            "reasoning_effort": "low",
        },
    }
    setup = ask.setup(**settings)
    Shelf(tmp_path, "replies", setup.identity, "p").append(
        [(digest("old"), {"reply": "kept", "finish_reason": "stop", "reply_tokens": 2})]
    )
    echo = "/path-TOPSECRET/v1 option-TOPSECRET 7654321 sk-v***cret"
    server.respond = lambda *_: failure(400, "content_filter", echo)
    assert ask(["old", "new"], **settings)[0].reply == "kept"
    assert server.requests[0]["extra"] == settings["request_options"]["extra"]
    server.respond = lambda *_: failure(404, message=echo)
    with pytest.raises(FirstdropError) as caught:
        ask(**settings)
    shown = setup.model.shown()
    seen = json.dumps([shown, setup.model.tracked(), repr(setup), str(caught.value)])
    seen += "".join(file.read_text() for file in tmp_path.rglob("*.*"))
    assert not any(secret in seen for secret in ("TOPSECRET", "7654321", "cret"))
    assert shown["request_options"].items() >= {"seed": 1, "reasoning_effort": "low"}.items()
    other = ask.setup(**settings | {"base_url": server.url.replace("/v1", "/other/v1")})
    assert other.model.tracked() != setup.model.tracked()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_sends_nothing_new_and_keeps_what_comes_soon(server, ask, monkeypatch, number):
    monkeypatch.setattr("firstdrop.engines.served.GRACE_SECONDS", 2)
    all_sent, ended = threading.Barrier(3, lambda: os.kill(os.getpid(), number)), threading.Event()

    def respond(text, _):
        all_sent.wait(30)
        ended.wait(60 if text == MESSAGES[2] else 0.5)
        return failure(429) if text == MESSAGES[1] else completion(text)

    server.respond, handler = respond, signal.getsignal(number)
    with pytest.raises(KeyboardInterrupt):
        ask()
    ended.set()
    assert sorted(server.messages) == MESSAGES[:3] and signal.getsignal(number) == handler
    failing(server, [], None)
    ask()
    assert sorted(server.messages[3:]) == sorted(MESSAGES[1:])


def test_ctrl_c_under_snakemake_ends_in_one_line_and_leaves_no_secret(served, server):
    served.change({"models": {"served": {"request_options": {"api_key": "TOPSECRET"}}}})
    respond, interrupted = server.respond, threading.Event()
    server.respond = lambda *request: interrupted.wait(60) and respond(*request)
    process = served.start("results/tables/accuracy.csv")
    while len(server.requests) < 2 and process.poll() is None:
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGINT)
    time.sleep(1)
    interrupted.set()
    output = process.communicate(timeout=120)[0]
    assert process.returncode and output.count("Interrupted.") == 1 and "Traceback" not in output
    assert len(served.stored()) == len(server.requests) == 2
    written = [file for file in served.folder.glob("*/**/*") if file.is_file()]
    assert [file for file in written if b"TOPSECRET" in file.read_bytes()] == []


def test_another_partitions_replies_are_borrowed_but_never_replace_its_own(ask, server):
    first, second = MESSAGES[:2]
    ask([first], "own")
    server.respond = lambda *_: completion("later")
    ask([first, second], "lender")
    replies = ask([first, second], "own", borrowed=["lender"])
    assert [each.reply for each in replies] == [first.upper(), "later"]
    assert len(server.requests) == 3
