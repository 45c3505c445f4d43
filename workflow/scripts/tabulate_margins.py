from pathlib import Path

from firstdrop.analysis.margins import margins_table
from firstdrop.analysis.paper_tables import write_stability_table
from firstdrop.jobs import job
from firstdrop.markup import write_csv

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    margins = margins_table(snakemake.input.probes, settings["flags"], settings["heads"])
    write_csv(margins, snakemake.output.margins)
    write_stability_table(margins, Path(snakemake.output.stability[0]).with_suffix(""))
