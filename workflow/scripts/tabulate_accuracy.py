from pathlib import Path

from firstdrop.analysis.accuracy import accuracy_table, drop_ratio_table, summary_text
from firstdrop.analysis.outcomes import read_rows
from firstdrop.jobs import job
from firstdrop.markup import write_csv

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    sweep = read_rows(snakemake.input.sweep, settings["flags"])
    accuracy, ratios = accuracy_table(sweep), drop_ratio_table(sweep)
    write_csv(accuracy, snakemake.output.accuracy)
    write_csv(ratios, snakemake.output.ratios)
    Path(snakemake.output.summary).write_text(summary_text(accuracy, ratios), encoding="utf-8")
