from firstdrop.attention.measure import probe_cells
from firstdrop.config.cells import cells_from
from firstdrop.generation.replies import write_results
from firstdrop.jobs import job

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    cells = cells_from(settings["cells"], snakemake.wildcards.dataset)
    setup = snakemake.params.setup.pinned(snakemake.input.model[0])
    block = snakemake.wildcards.get("block")
    rows = probe_cells(setup, cells, int(block or 0), settings["blocks"])
    write_results(cells, rows, "probes", block and snakemake.output[0])
