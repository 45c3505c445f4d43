"""A whole run of the workflow on each engine, against one bare `LLM.generate` call on its prompts.

Start-up counts on every side. Pools are built beforehand, since the bare call is handed its prompts.
"""

import json
import os
import re
import subprocess
import sys

import polars as pl
from support import SMOL, Project, setup_of

from benchmarks import data_arguments, scratch, timed
from firstdrop.contexts.context import prompts_of
from firstdrop.contexts.tokens import TokenizedPool
from firstdrop.engines.checkpoints import fetch_weights

BARE = """
import json, sys, vllm
(model, dtype, length), prompts = sys.argv[1:], json.load(open("prompts.json"))
llm = vllm.LLM(model, dtype=dtype, max_model_len=int(length), enforce_eager=True)
outputs = llm.generate(
    [{"prompt_token_ids": ids} for ids in prompts.values()],
    vllm.SamplingParams(temperature=0, max_tokens=32),
)
json.dump({key: o.outputs[0].text for key, o in zip(prompts, outputs)}, open("bare.json", "w"))
"""

parser = data_arguments(__doc__)
parser.add_argument("--length", type=int, default=640)
parser.add_argument("--count", type=int, default=44, help="questions")
parser.add_argument("--dtype", default="float32", help="on every side")
options = parser.parse_args()
fetch_weights(setup_of(SMOL).checkpoint)

with scratch() as folder:
    os.chdir(folder)
    model = {
        "id": SMOL,
        "dtype": options.dtype,
        "size": {"billions": 0.135, "attention_width": 17280},
    }
    engines = {"transformers": model, "vllm": model | {"engine": "vllm", "enforce_eager": True}}
    grid = {"lengths": [options.length], "questions": options.count, "datasets": ["d"]}
    data = {"questions": options.questions, "corpus": options.corpus, "retriever": "tantivy"}
    project = Project(
        folder, {"grid": grid, "models": engines, "datasets": {"d": data}, "experiments": ["sweep"]}
    )
    project.run("pools")
    seconds, replies = {}, {}
    for engine in engines:
        project.change({"grid": {"models": [engine]}})
        seconds[engine], _ = timed(project.run, "results/tables/accuracy.csv")
        print(f"workflow on {engine}: {seconds[engine]:.0f} s", flush=True)
        rows = pl.read_parquet(f"results/generations/{engine}/**/*.parquet")
        replies[engine] = dict(rows.select("prompt_hash", "reply").iter_rows())

    contexts = pl.read_parquet("results/contexts/vllm/**/*.parquet").sort("question_id")
    prompts = {p.key: p.ids().tolist() for p in prompts_of(TokenizedPool.of("vllm", "d"), contexts)}
    (folder / "prompts.json").write_text(json.dumps(prompts))
    command = [sys.executable, "-c", BARE, SMOL, options.dtype, str(options.length)]
    bare, _ = timed(subprocess.run, command, check=True, capture_output=True)
    expected = json.loads((folder / "bare.json").read_text())

print(f"{len(prompts)} distinct prompts; bare vLLM {bare:.0f} s")
for engine in engines:
    # vLLM's own text leaves out a last token that ends in half a character.
    pairs = [
        (re.sub(" ?\ufffd$", "", replies[engine][key]), reply) for key, reply in expected.items()
    ]
    unequal = [(ours, theirs) for ours, theirs in pairs if ours != theirs]
    print(f"{engine}: {seconds[engine] / bare:.2f}x its time, and {len(unequal)} unequal replies")
    for ours, theirs in unequal[:3]:
        print(f"  {ours!r}, where the bare call has {theirs!r}")
