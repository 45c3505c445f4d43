"""A served ranker, against servers on loopback that answer and fail as the real ones do."""

import json
import socket
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler

import pytest
import requests
from stub_server import StubServer
from tiny_rankers import pinned_config, scorer

from firstdrop import paths
from firstdrop.errors import FirstdropError
from firstdrop.rankers import rerank_endpoint

KEY = "sk-0123456789abcdefghij"
PAIRS = [(question, "x" * size) for size in range(1, 41) for question in ("a", "bb")]
EXPECTED = [len(question) * len(text) for question, text in PAIRS]


def ranked(body, field, name):
    texts = enumerate(body[field])
    results = [{"index": at, name: len(body["query"]) * len(text)} for at, text in texts]
    return sorted(results, key=lambda result: -result[name])


def cohere(body):
    return 200, {"id": "1", "results": ranked(body, "documents", "relevance_score"), "meta": {}}


def voyage(body):
    return 200, {"object": "list", "data": ranked(body, "documents", "relevance_score")}


def tei(body):
    if len(body["texts"]) > 8:
        return 413, {"error": "batch size 32 > maximum allowed batch size 8"}
    return 200, ranked(body, "texts", "score")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(
            body | {"path": self.path, "key": self.headers["Authorization"]}
        )
        status, payload = self.server.respond(body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(payload).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RERANK_KEY", KEY)
    monkeypatch.setattr(rerank_endpoint, "FIRST_WAIT", 0.001)
    with StubServer() as server:
        server.RequestHandlerClass, server.respond = Handler, cohere
        server.entry = {"kind": "served", "id": "m", "base_url": server.url, "retries": 2}
        yield server


@pytest.mark.parametrize(("respond", "api"), [(cohere, "cohere"), (voyage, "cohere"), (tei, "tei")])
def test_each_shape_gives_each_pair_its_score_once(endpoint, respond, api):
    endpoint.respond = respond
    ranker = scorer(endpoint.entry | {"api": api})
    assert ranker.score(PAIRS * 2).values.tolist() == EXPECTED * 2
    assert {(sent["path"], sent["key"]) for sent in endpoint.requests} == {("/v1/rerank", None)}
    endpoint.requests.clear()
    same = scorer(endpoint.entry | {"api": api, "base_url": f"{endpoint.url}/rerank"})
    assert same.score(PAIRS).values.tolist() == EXPECTED and not endpoint.requests


@pytest.mark.parametrize(
    "refusal",
    [
        (400, {"error": {"message": "This model's maximum context length is 512 tokens."}}),
        (
            413,
            {
                "error": "Input validation error: `inputs` must have less than 512 tokens. Given: 534"
            },
        ),
        (500, {"error": {"code": 500, "message": "input is too large to process. increase it"}}),
    ],
)
def test_a_passage_that_is_too_long_is_shortened_and_counted(endpoint, refusal):
    endpoint.respond = lambda body: (
        refusal if max(map(len, body["documents"])) > 50 else cohere(body)
    )
    scores = scorer(endpoint.entry).score([("a", "x" * size) for size in (50, 500, 7)])
    assert scores.is_cut.tolist() == [False, True, False]
    assert scores.values[0] == 50 and 40 <= scores.values[1] <= 50 and scores.values[2] == 7


def test_a_passage_is_not_shortened_because_other_requests_filled_the_server(endpoint):
    crowded = [(500, {"error": {"code": 500, "message": "Context size has been exceeded."}})]
    endpoint.respond = lambda body: crowded.pop() if crowded else cohere(body)
    scores = scorer(endpoint.entry).score([("a", "x" * 500)])
    assert (scores.values.tolist(), scores.is_cut.tolist()) == ([500], [False])


def test_passing_faults_are_retried_and_a_failure_keeps_what_was_paid_for(endpoint):
    statuses = [429, 503, 200, 200]
    endpoint.respond = lambda body: (statuses.pop(0) if statuses else 502, cohere(body)[1])
    ranker = scorer(endpoint.entry | {"concurrency": 1})
    with pytest.raises(FirstdropError, match=r"Finished scores are stored\. HTTP 502"):
        ranker.score(PAIRS)
    assert len(endpoint.requests) == 7
    endpoint.requests.clear()
    endpoint.respond = cohere
    assert ranker.score(PAIRS).values.tolist() == EXPECTED
    assert {sent["query"] for sent in endpoint.requests} == {"bb"}


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (
            (200, {"results": [{"index": 0, "relevance_score": 1}]}),
            "2 passages did not get a score each",
        ),
        ((200, [{"index": 0, "score": 1}] * 2), "2 passages did not get a score each"),
        ((200, [{"index": 0, "score": None}, {"index": 1, "score": 1}]), "no scores"),
        ((200, {"choices": []}), "no scores"),
        ((404, {"detail": "Not Found"}), "does not know the model m, or base_url is wrong"),
        ((422, "missing field `texts`"), r"Check rankers\.r\.api.*missing field"),
    ],
)
def test_an_answer_that_cannot_be_trusted_is_an_error_and_is_not_stored(endpoint, reply, message):
    endpoint.respond = lambda body: reply
    with pytest.raises(FirstdropError, match=message):
        scorer(endpoint.entry).score([("a", "x"), ("a", "y")])
    assert not list(paths.STORE.rglob("*.log"))


def test_secrets_reach_the_server_and_nothing_else(endpoint):
    entry = endpoint.entry | {
        "base_url": f"{endpoint.url}/tenantsecret",
        "api_key_env": "RERANK_KEY",
        "request_options": {"user_token": "optionsecret"},
    }
    ranker = scorer(entry)
    ranker.score(PAIRS[:1])
    (sent,) = endpoint.requests
    assert (sent["key"], sent["user_token"]) == (f"Bearer {KEY}", "optionsecret")
    endpoint.respond = lambda body: (401, {"message": f"Bad {KEY}, optionsecret, tenantsecret"})
    with pytest.raises(FirstdropError, match=r"refused the key\. Check RERANK_KEY") as refusal:
        ranker.score(PAIRS)
    shown = [refusal.value, repr(ranker), ranker.plain(), pinned_config({"r": entry}).plain()]
    shown += [file.read_text() for file in paths.STORE.rglob("*") if file.is_file()]
    assert not [s for s in (KEY, "tenantsecret", "optionsecret") if s in " ".join(map(str, shown))]
    assert scorer(entry | {"request_options": {"user_token": "other"}}).plain() != ranker.plain()


@pytest.mark.vllm
def test_vllms_server_orders_passages_as_the_model_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as free:
        url, port = f"http://127.0.0.1:{free.getsockname()[1]}", free.getsockname()[1]
    model = "cross-encoder/ms-marco-MiniLM-L6-v2"
    options = f"--model {model} --host 127.0.0.1 --port {port} --dtype float32 --enforce-eager"
    command = [
        sys.executable,
        "-m",
        "vllm.entrypoints.launchers.api_server.entry",
        *options.split(),
    ]
    texts = ["The sky is blue.", "Hamlet is a play by Shakespeare.", "Hamlet is a play. " * 300]
    with subprocess.Popen(command) as server:
        try:
            while server.poll() is None:
                try:
                    requests.get(f"{url}/health", timeout=5).raise_for_status()
                    break
                except requests.RequestException:
                    time.sleep(1)
            ranker = scorer({"kind": "served", "id": model, "base_url": f"{url}/v1"})
            scores = ranker.score([("who wrote hamlet", text) for text in texts])
        finally:
            server.terminate()
    print(scores)
    assert scores.values.argsort().tolist() == [0, 2, 1]
    assert scores.is_cut.tolist() == [False, False, True]
