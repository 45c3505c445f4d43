from pathlib import Path

from firstdrop.config.definitions import Dataset
from firstdrop.data.questions import write_questions
from firstdrop.jobs import job

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    write_questions(
        settings["name"],
        Dataset(**settings["dataset"]),
        settings["seed"],
        snakemake.input.documents,
        Path(snakemake.output.table),
        Path(snakemake.output.audit),
    )
