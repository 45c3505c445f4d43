from firstdrop.budget.rounds import plan_round
from firstdrop.config.cells import cells_from
from firstdrop.config.schema import Budget, Grid
from firstdrop.contexts.recipes import read_layouts
from firstdrop.contexts.tokens import TokenizedPool
from firstdrop.jobs import job

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    (cell,) = cells_from(settings["cells"], snakemake.wildcards.dataset)
    plan_round(
        TokenizedPool.of(cell.model, cell.dataset),
        read_layouts(snakemake.input.layout),
        cell,
        Grid(**settings["grid"]),
        Budget(**settings["budget"]),
        snakemake.input.earlier,
    )
