"""The example in docs/served.md, run as written but for its port and the size of the study."""

import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import polars as pl
import requests
import yaml
from support import ROOT, SMOL, Project

PAGE = (ROOT / "docs/served.md").read_text()
# Each server's module, which is there even where its command is not on the PATH.
SERVE = {
    "transformers": ["transformers.cli.transformers", "serve"],
    "vllm": ["vllm.entrypoints.launchers.api_server.entry", "--model"],
}
GRID = {"lengths": [384], "proportions": [0, 100], "mixes": ["easy"], "questions": 3}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def documented_server(program, folder, *options):
    """Starts `program` with the page's arguments."""
    port = free_port()
    command = re.search(rf"^{program} serve (.*--host 127.0.0.1 .*)$", PAGE, re.MULTILINE)[1]
    arguments = [*command.replace("8000", str(port)).split(), *options]
    return running([sys.executable, "-m", *SERVE[program], *arguments], port, folder)


@contextmanager
def running(command, port, folder):
    """Gives the server's port, once it is healthy."""
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        for _ in range(900):
            assert server.poll() is None, (folder / "server.log").read_text()[-4000:]
            try:
                requests.get(f"http://127.0.0.1:{port}/health", timeout=5).raise_for_status()
                break
            except requests.RequestException:
                time.sleep(1)
        yield port
    finally:
        server.terminate()
        try:
            server.wait(60)
        finally:
            server.kill()


def documented_study(folder, port):
    example = re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1].replace("8000", str(port))
    return Project(folder, yaml.safe_load(example), {"grid": GRID, "experiments": ["sweep"]})


def generations(project, model):
    return pl.read_parquet(project.folder / f"results/generations/{model}/demo/easy/384/*.parquet")


def check_against_the_local_engine(project):
    """In float32 on both sides, greedy replies are the same."""
    local = {"id": SMOL, "dtype": "float32", "size": {"billions": 0.135}}
    project.change({"grid": {"models": ["served", "local"]}, "models": {"local": local}})
    project.run("results/tables/accuracy.csv")
    served, plain = (generations(project, model) for model in ("served", "local"))
    assert set(project.table("accuracy")["n"]) == {GRID["questions"]}
    assert served["served_tokens"].to_list() == served["prompt_tokens"].to_list()
    # Not the finish reason: transformers says "length" where the end token is the last allowed.
    columns = ["prompt_hash", "reply"]
    assert served.select(columns).rows() == plain.select(columns).rows()
