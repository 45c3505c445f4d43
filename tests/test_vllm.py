"""Real vLLM, offline and as a server. Run with `make test-vllm` wherever it is installed."""

import socket
import subprocess
import sys
import time

import polars as pl
import pytest
import requests
from support import SMOL, Project

pytestmark = pytest.mark.vllm
SERVER = "vllm.entrypoints.launchers.api_server.entry"
GRID = {"lengths": [384], "proportions": [0, 10, 100], "mixes": ["easy"], "questions": 10}
MODEL = {"id": SMOL, "dtype": "float32", "size": {"billions": 0.135}}


def replies(project, prefix, model):
    files = project.folder / f"results/{prefix}generations/{model}/demo/easy/384/*.parquet"
    return pl.read_parquet(files).select("prompt_hash", "reply", "finish_reason").rows()


def share_equal(first, second):
    return sum(a == b for a, b in zip(first, second, strict=True)) / len(first)


def test_vllm_agrees_with_transformers_at_each_temperature(tmp_path):
    models = {"plain": MODEL, "offline": MODEL | {"engine": "vllm", "enforce_eager": True}}
    project = Project(tmp_path, {"grid": GRID | {"models": list(models)}, "models": models})
    project.run("results/tables/temperature.csv", "results/tables/accuracy.csv")
    for prefix in ("", "temperature/0.9/"):
        share = share_equal(replies(project, prefix, "plain"), replies(project, prefix, "offline"))
        print(f"\n{prefix or 'sweep'}: {share:.1%} of replies are equal")
        assert share >= 0.95
    assert (
        share_equal(
            replies(project, "", "offline"), replies(project, "temperature/0.9/", "offline")
        )
        < 0.95
    )


@pytest.fixture
def address(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --dtype float32 --max-model-len 1024 --enforce-eager"
    with (tmp_path / "server.log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", SERVER, "--model", SMOL, *options.split()],
            stdout=log,
            stderr=log,
        )
    try:
        for _ in range(600):
            assert server.poll() is None, (tmp_path / "server.log").read_text()[-4000:]
            try:
                requests.get(f"http://127.0.0.1:{port}/health", timeout=5).raise_for_status()
                break
            except requests.RequestException:
                time.sleep(1)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.terminate()
        server.wait(60)


def test_generation_the_judge_and_the_leak_filter_on_a_real_server(tmp_path, address):
    endpoint = {"id": SMOL, "engine": "openai", "base_url": address, "concurrency": 16}
    models = {"plain": MODEL, "served": endpoint | {"tokenizer": SMOL}}
    project = Project(tmp_path, {"grid": GRID | {"models": list(models)}, "models": models})
    project.run("results/tables/accuracy.csv")
    assert share_equal(replies(project, "", "plain"), replies(project, "", "served")) >= 0.95
    counts = pl.read_parquet(project.folder / "results/generations/served/demo/easy/384/*.parquet")
    assert (counts["served_tokens"] == counts["prompt_tokens"]).all()

    # A model this small cannot keep to one word, so the server is told to hold it to the choice.
    def choosing(*words):
        return endpoint | {"request_options": {"structured_outputs": {"choice": list(words)}}}

    project.change(
        {
            "models": {
                "marker": choosing("CORRECT", "INCORRECT"),
                "checker": choosing("YES", "NO"),
            },
            "judge": {"name": "marker"},
            "grid": {"models": ["served"]},
        }
    )
    project.run("results/tables/accuracy.csv")
    assert set(project.table("accuracy").select("judge", "n").rows()) == {("marker", 10)}
    project.change(
        {
            "leak_filter": {"model": "checker"},
            "grid": {"questions": 2},
            "pools": {"spare_questions": 0},
        }
    )
    project.run("results/leaks/demo/384/0.parquet")
    leaks = pl.read_parquet(project.folder / "results/leaks/demo/384/0.parquet")
    kept, leaking = (leaks[name].list.len().sum() for name in ("hits", "leaking"))
    print(f"\nleak filter: {kept} kept, {leaking} removed")
    assert kept + leaking == len(project.stored("leaks")) > 0
