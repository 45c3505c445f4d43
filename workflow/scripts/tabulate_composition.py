from pathlib import Path

from firstdrop.analysis.outcomes import read_rows
from firstdrop.analysis.paper_tables import write_composition_table
from firstdrop.contexts.recipes import RECIPE
from firstdrop.jobs import job

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    contexts = read_rows(snakemake.input.contexts, settings["flags"], without=RECIPE)
    write_composition_table(contexts, Path(snakemake.output[0]).with_suffix(""))
