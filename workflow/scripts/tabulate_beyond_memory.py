from firstdrop.analysis.comparisons import beyond_memory_table
from firstdrop.analysis.outcomes import read_rows
from firstdrop.jobs import job
from firstdrop.markup import write_csv

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    sweep = read_rows(snakemake.input.sweep, settings["flags"])
    controls = read_rows(snakemake.input.controls, settings["flags"])
    write_csv(beyond_memory_table(sweep, controls), snakemake.output[0])
