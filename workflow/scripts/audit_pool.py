from pathlib import Path

from firstdrop.jobs import job
from firstdrop.pools.audit import write_audit
from firstdrop.pools.pool import Pool

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    dataset = snakemake.wildcards.dataset
    label = f"{dataset} (synthetic)" if dataset in settings["flags"]["synthetic"] else dataset
    write_audit(
        label,
        Pool.of(dataset),
        Path(snakemake.input.questions),
        snakemake.input.leaks,
        Path(snakemake.output[0]),
    )
