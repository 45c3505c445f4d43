from firstdrop.analysis.comparisons import controls_table
from firstdrop.analysis.outcomes import read_rows
from firstdrop.jobs import job
from firstdrop.markup import write_csv

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    controls = read_rows(snakemake.input.controls, settings["flags"])
    write_csv(controls_table(controls), snakemake.output[0])
