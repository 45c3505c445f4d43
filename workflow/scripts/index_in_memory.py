from pathlib import Path

from firstdrop.jobs import job
from firstdrop.pools.indexes import build_memory_index

with job(snakemake.log[0]):
    build_memory_index(snakemake.input.passages, Path(snakemake.output[0]))
