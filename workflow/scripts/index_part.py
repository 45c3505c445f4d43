from pathlib import Path

from firstdrop.jobs import job
from firstdrop.pools.indexes import build_disk_index_part

with job(snakemake.log[0]):
    build_disk_index_part(
        snakemake.input.passages, int(snakemake.wildcards.part), Path(snakemake.output[0])
    )
