from firstdrop.config.cells import cells_from
from firstdrop.generation.replies import merge_blocks
from firstdrop.jobs import job

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    cells = cells_from(settings["cells"], snakemake.wildcards.dataset)
    merge_blocks(cells, snakemake.input.blocks, settings["stage"])
