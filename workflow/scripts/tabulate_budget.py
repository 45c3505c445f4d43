from pathlib import Path

from firstdrop.analysis.outcomes import read_rows
from firstdrop.budget.rounds import budget_tables, budget_text
from firstdrop.config.schema import Budget, Grid
from firstdrop.jobs import job
from firstdrop.markup import write_csv

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    rows = read_rows(snakemake.input, settings["flags"])
    tables = budget_tables(rows, Grid(**settings["grid"]), Budget(**settings["budget"]))
    for name, table in tables.items():
        write_csv(table, snakemake.output[name])
    Path(snakemake.output.summary).write_text(budget_text(tables["budget"]), encoding="utf-8")
