from firstdrop.analysis.comparisons import gold_depth_table, model_comparison_table
from firstdrop.analysis.outcomes import read_rows
from firstdrop.jobs import job
from firstdrop.markup import write_csv

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    sweep = read_rows(snakemake.input.sweep, settings["flags"])
    write_csv(gold_depth_table(sweep), snakemake.output.depth)
    write_csv(model_comparison_table(sweep), snakemake.output.models)
