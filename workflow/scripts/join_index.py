from pathlib import Path

from firstdrop.jobs import job
from firstdrop.pools.indexes import join_disk_index

with job(snakemake.log[0]):
    join_disk_index(list(map(Path, snakemake.input.parts)), Path(snakemake.output[0]))
