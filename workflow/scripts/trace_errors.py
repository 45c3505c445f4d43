from firstdrop.analysis.failures import trace_errors
from firstdrop.analysis.outcomes import read_rows
from firstdrop.contexts.recipes import read_layouts
from firstdrop.jobs import job
from firstdrop.pools.pool import Pool

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    sweep = read_rows(snakemake.input.sweep, settings["flags"], without=[])
    traces = trace_errors(
        sweep, Pool.of(snakemake.wildcards.dataset), read_layouts(snakemake.input.layout)
    )
    traces.write_parquet(snakemake.output[0])
