import polars as pl

from firstdrop.analysis.failures import first_failures_table, traced_errors_table
from firstdrop.analysis.outcomes import read_rows
from firstdrop.jobs import job
from firstdrop.markup import write_csv

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    sweep = read_rows(snakemake.input.sweep, settings["flags"])
    traces = pl.read_parquet(list(snakemake.input.traces), glob=False)
    write_csv(traced_errors_table(sweep, traces), snakemake.output.traced)
    write_csv(first_failures_table(sweep, traces), snakemake.output.first)
