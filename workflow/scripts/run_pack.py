from firstdrop.attention.measure import probe_cells
from firstdrop.config.cells import cells_from
from firstdrop.generation.replies import generate, write_results
from firstdrop.jobs import job

# vLLM may spawn processes, which import this file again.
if __name__ == "__main__":
    with job(snakemake.log[0]):
        settings = snakemake.params.settings
        cells = cells_from(settings["cells"], snakemake.wildcards.dataset)
        setup = snakemake.params.setup.pinned(snakemake.input.model[0])
        block = snakemake.wildcards.get("block")
        run = probe_cells if settings["stage"] == "probes" else generate
        rows = run(setup, cells, int(block or 0), settings["blocks"])
        write_results(cells, rows, settings["stage"], block and snakemake.output[0])
