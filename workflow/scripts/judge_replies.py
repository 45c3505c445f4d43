from firstdrop.config.cells import cells_from
from firstdrop.jobs import job
from firstdrop.judging.judge import Judge, judge_cells

# vLLM may spawn processes, which import this file again.
if __name__ == "__main__":
    with job(snakemake.log[0]):
        settings = snakemake.params.settings
        judge = Judge.load(settings, snakemake.params.setup, snakemake.input.model)
        judge_cells(judge, cells_from(settings["cells"], snakemake.wildcards.dataset))
