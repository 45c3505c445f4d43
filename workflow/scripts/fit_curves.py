from firstdrop.analysis.fit import fit_tables
from firstdrop.analysis.outcomes import read_rows
from firstdrop.config.schema import Analysis
from firstdrop.jobs import job
from firstdrop.markup import write_csv

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    sweep = read_rows(snakemake.input.sweep, settings["flags"])
    tolerance, fitted = fit_tables(sweep, Analysis(**settings["analysis"]))
    write_csv(tolerance, snakemake.output.tolerance)
    write_csv(fitted, snakemake.output.fitted)
