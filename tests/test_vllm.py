"""Real vLLM, offline. Run with `make test-vllm` wherever it is installed."""

import polars as pl
import pytest
from support import SMOL, Project

pytestmark = pytest.mark.vllm
GRID = {"lengths": [384], "proportions": [0, 10, 100], "mixes": ["easy"], "questions": 10}
MODEL = {"id": SMOL, "dtype": "float32", "size": {"billions": 0.135}}


def replies(project, prefix, model):
    files = project.folder / f"results/{prefix}generations/{model}/demo/easy/384/*.parquet"
    return pl.read_parquet(files).select("prompt_hash", "reply", "finish_reason").rows()


def share_equal(first, second):
    return sum(a == b for a, b in zip(first, second, strict=True)) / len(first)


def test_vllm_agrees_with_transformers_at_each_temperature(tmp_path):
    models = {
        "plain": MODEL,
        "offline": MODEL
        | {"engine": "vllm", "enforce_eager": True, "engine_options": {"max_num_seqs": 8}},
    }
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


def test_check_passes_and_catches_a_cache_too_small_for_the_length(tmp_path):
    model = MODEL | {"engine": "vllm", "enforce_eager": True}
    grid = GRID | {"models": ["offline"]}
    project = Project(
        tmp_path, {"grid": grid, "models": {"offline": model}, "experiments": ["sweep"]}
    )
    said = project.run("check")
    assert "replies alike in a batch and alone" in said and "Measured by `snakemake check`" in said
    project.change({"models": {"offline": {"engine_options": {"num_gpu_blocks_override": 2}}}})
    assert "shorten grid.lengths" in project.run("check", fails=True)
