from pathlib import Path

from firstdrop.contexts.layout import LayoutSettings, build_layout
from firstdrop.contexts.tokens import TokenizedPool
from firstdrop.jobs import job
from firstdrop.pools.leaks import cleared_questions

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    layout = LayoutSettings(**settings["layout"])
    # Refuses a length beyond the model's own window.
    snakemake.params.setup.pinned(snakemake.input.checkpoint).at(layout.length)
    tokens = TokenizedPool.of(snakemake.wildcards.model, layout.dataset)
    questions = cleared_questions(tokens.pool, snakemake.input.leaks)
    build_layout(tokens, layout, questions, Path(snakemake.output.layout))
