"""The paper's grid through every stage with an engine that answers at once: all but the model's time."""

import argparse
import json
import resource
import shutil
from pathlib import Path

from support import SMOL, Project, setup_of

from benchmarks import PROPORTIONS, gigabytes, timed

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="a new folder to work in")
parser.add_argument("corpus", type=Path)
parser.add_argument("questions", type=Path, nargs="+")
parser.add_argument("--models", type=int, default=4)
options = parser.parse_args()

# A real tokenizer, with a window of 128K and no weights.
stand_in = options.folder.resolve() / "model"
shutil.copytree(
    setup_of(SMOL).checkpoint.folder(), stand_in, ignore=shutil.ignore_patterns("*.safetensors")
)
shape = json.loads((stand_in / "config.json").read_text())
(stand_in / "config.json").write_text(json.dumps(shape | {"max_position_embeddings": 131072}))

models = {
    f"rehearsal-{n}": {"id": str(stand_in), "gpus": 1, "reply_tokens": 32 + n}
    for n in range(options.models)
}
datasets = {
    file.name.split(".")[0]: {
        "questions": str(file.resolve()),
        "corpus": str(options.corpus.resolve()),
        "retriever": "tantivy",
    }
    for file in options.questions
}
grid = {
    "models": list(models),
    "datasets": list(datasets),
    "lengths": [4096 * 2**n for n in range(6)],
    "proportions": PROPORTIONS,
    "questions": 200,
}
project = Project(
    options.folder,
    {"grid": grid, "models": models, "datasets": datasets, "figures": {"curve_lengths": [131072]}},
)
env = {"PYTHONPATH": str(Path(__file__).parent / "instant")}

# With no GPU, a model's job would otherwise hold every core.
for label, target in [
    *((stage, stage) for stage in ("pools", "contexts", "generations", "judgments")),
    ("the rest", "all"),
    ("no-op rerun", "all"),
]:
    seconds, _ = timed(project.run, target, "--max-threads", 1, env=env)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(
        f"{label}: {seconds:.0f} s; largest job so far {peak:.1f} GB; results"
        f" {gigabytes(options.folder / 'results'):.2f} GB",
        flush=True,
    )
