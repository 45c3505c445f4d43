from pathlib import Path

from firstdrop.analysis.outcomes import read_rows
from firstdrop.analysis.paper_tables import write_model_table
from firstdrop.jobs import job

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    sweep = read_rows(snakemake.input.sweep, settings["flags"])
    write_model_table(sweep, Path(snakemake.output[0]).with_suffix(""))
