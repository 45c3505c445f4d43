from firstdrop.analysis.accuracy import experiment_table
from firstdrop.analysis.outcomes import read_rows
from firstdrop.jobs import job
from firstdrop.markup import write_csv

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    rows = read_rows(snakemake.input, settings["flags"])
    write_csv(experiment_table(rows, settings["experiment"]), snakemake.output[0])
