from pathlib import Path

from firstdrop.jobs import job, log
from firstdrop.judging.agreement import score_judge
from firstdrop.judging.judge import Judge
from firstdrop.markup import write_csv

# vLLM may spawn processes, which import this file again.
if __name__ == "__main__":
    with job(snakemake.log[0]):
        settings = snakemake.params.settings
        judge = Judge.load(settings, snakemake.params.setup, snakemake.input.model)
        write_csv(score_judge(judge, Path(snakemake.input.human)), snakemake.output[0])
        log.info(Path(snakemake.output[0]).read_text())
