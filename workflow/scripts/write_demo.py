from pathlib import Path

from firstdrop.data.demo import write_demo
from firstdrop.jobs import job

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    write_demo(settings["seed"], Path(snakemake.output.questions), Path(snakemake.output.corpus))
