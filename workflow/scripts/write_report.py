from pathlib import Path

from firstdrop.jobs import job
from firstdrop.report.page import write_report

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    write_report(settings, dict(snakemake.input.items()), Path(snakemake.output[0]))
