from firstdrop.engines.checkpoints import fetch_weights
from firstdrop.jobs import job

with job(snakemake.log[0]):
    fetch_weights(snakemake.params.setup.pinned(snakemake.input.checkpoint).checkpoint)
