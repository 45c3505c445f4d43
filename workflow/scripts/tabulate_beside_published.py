from pathlib import Path

from firstdrop.analysis.outcomes import read_rows
from firstdrop.analysis.paper_tables import beside_published, published_accuracy
from firstdrop.jobs import job
from firstdrop.markup import write_csv

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    sweep = read_rows(snakemake.input.sweep, settings["flags"])
    published = published_accuracy(Path(snakemake.input.published))
    write_csv(beside_published(sweep, published, settings["names"]), snakemake.output[0])
