from pathlib import Path

from firstdrop.config.definitions import Source
from firstdrop.data.corpus import survey_corpus
from firstdrop.jobs import job

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    survey_corpus(
        Source(**settings["source"]),
        settings["seed"],
        settings["size"],
        snakemake.input.documents,
        snakemake.input.passages,
        Path(snakemake.output.sample),
    )
