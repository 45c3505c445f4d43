# The checked config, the machine, the wildcards, and the functions that rules call.

import gc
import re
import time

from firstdrop.config import cost
from firstdrop.config.cells import cells_at, scope
from firstdrop.config.changes import stamp, start_of_records
from firstdrop.config.load import check_config_files
from firstdrop.config.packs import ANY_DATASET, leak_blocks, leak_minutes
from firstdrop.config.resources import Machine
from firstdrop.config.sources import local_path, model_files, own_files
from firstdrop.config.study import Study, rule_name
from firstdrop.config.targets import figure_names, paper_names, table_names
from firstdrop.engines.devices import usable_cores, visible_gpus
from firstdrop.errors import FirstdropError

# Planning thousands of jobs makes long-lived objects, which the collector would keep walking.
gc.set_threshold(100_000)

STARTED = time.time()
RECORDS = start_of_records()
CORE_ENV = str(ROOT / "envs" / "core.yaml")
PUBLISHED = ROOT / "resources" / "published_accuracy.csv"

try:
    check_config_files(workflow.configfiles)
    study = Study(config, ROOT)
    study.check_targets(sys.argv)
except FirstdropError as error:
    print(error, file=sys.stderr)
    raise SystemExit(1) from None

settings = study.config
grid = settings.grid


def find_machine():
    """Hold a local run to the cores and GPUs that exist, whatever --cores says."""
    limits = workflow.resource_settings
    machine = Machine(None, 0)
    # A cluster run sets --jobs and no --cores, which a dry run then reads as 1.
    if workflow.is_main_process and (limits.nodes is None or (limits.cores or 1) > 1):
        machine = Machine(min(limits.cores or 1, usable_cores()), len(visible_gpus()))
        workflow.register_resource("_cores", machine.cores)
    for name, limit in {"gpu": machine.gpus, "served": settings.jobs.served_at_once}.items():
        if limit and name not in workflow.global_resources:
            workflow.register_resource(name, limit)
    return machine


machine = find_machine()


wildcard_constraints:
    dataset="|".join(map(re.escape, grid.datasets)),
    model="|".join(map(re.escape, settings.models)),
    length=r"\d+",
    part=r"\d+",
    block=r"\d+",


def pool_files(dataset="{dataset}"):
    names = ("passages.parquet", "words.parquet", "questions.parquet", "summary.json")
    return [f"results/pools/{dataset}/{name}" for name in names]


def token_files(model="{model}"):
    return [
        f"results/tokens/{model}/{{dataset}}/{name}.parquet"
        for name in ("words", "frames", "passages")
    ]


def layout_file(model="{model}", length="{length}"):
    return f"results/layouts/{model}/{{dataset}}/{length}.parquet"


def figure_files(name):
    """The picture also goes into `snakemake --report`."""
    caption = f"../report/{Path(name).name}.rst"
    picture = report(f"results/figures/{name}.png", caption=caption, category="Figures")
    return [f"results/figures/{name}.pdf", picture]


def table_file(name):
    return report(f"results/tables/{name}.csv", caption="../report/table.rst", category="Tables")


def paper_table_files(name):
    return multiext(f"results/tables/{name}", ".csv", ".md", ".tex")


def per_place(pattern):
    return expand(pattern, model=grid.models, dataset=grid.datasets, length=grid.lengths)


def get_model_stamp(wildcards):
    repository = settings.models[wildcards.model].repository
    return stamp(model_files(Path(repository).expanduser()) if repository else [])


def get_model_origin(wildcards):
    keys = ("id", "engine", "revision", "tokenizer", "stand_in_tokenizer")
    return {key: getattr(settings.models[wildcards.model], key) for key in keys}


def get_setup(wildcards):
    return study.setup(wildcards.model)


def get_token_settings(wildcards):
    return study.tracked(
        "contexts",
        template_options=settings.models[wildcards.model].template_options,
        template_date=settings.prompts.template_date,
        answer=study.prompts["answer"],
        closed_book=study.prompts["closed_book"],
    )


def get_layout_settings(wildcards):
    layout = {
        "dataset": wildcards.dataset,
        "seed": settings.seed,
        "length": int(wildcards.length),
        "reserve": settings.models[wildcards.model].reply_tokens,
        "questions": study.questions,
        "best_first": settings.pools.hard_order == "best-first",
    }
    return study.tracked("contexts", layout=layout)


def get_leak_files(wildcards):
    return study.leak_files(wildcards.dataset, wildcards.length)


def get_deepest_leak_files(wildcards):
    return study.leak_files(wildcards.dataset, max(grid.lengths))


def get_shallower_leak_file(wildcards):
    """A length starts from the verdicts of the one before, so that none is paid for twice."""
    shorter = [length for length in grid.lengths if length < int(wildcards.length)]
    return [
        study.leak_files(wildcards.dataset, length)[int(wildcards.block)] for length in shorter[-1:]
    ]


def get_model_judgments(wildcards):
    return study.files("judgments", model=[wildcards.model])


def get_place_judgments(wildcards):
    place = (wildcards.model, wildcards.dataset, int(wildcards.length))
    return [cell.path("judgments") for cell in cells_at(settings, "sweep", *place)]


def get_human_judgments(wildcards):
    if not settings.judge.human_judgments:
        raise WorkflowError("Set judge.human_judgments to a file of human judgments first.")
    return settings.judge.human_judgments


def get_human_stamp(wildcards):
    return stamp(filter(Path.exists, [Path(get_human_judgments(wildcards))]))


def print_summary():
    """Only a summary that this run wrote: an older one may be of another config."""
    for summary in map(Path, ("results/tables/summary.txt", "results/tables/budget.txt")):
        if summary.exists() and summary.stat().st_mtime >= STARTED:
            print("", summary.read_text(encoding="utf-8"), sep="\n")
    for label, pattern in {"Figures": "figures/*.pdf", "Report": "report.html"}.items():
        if made := [
            str(f) for f in sorted(Path("results").glob(pattern)) if f.stat().st_mtime >= STARTED
        ]:
            print(f"{label}: {' '.join(made)}")
