from pathlib import Path

from firstdrop.data.download import download
from firstdrop.jobs import job

with job(snakemake.log[0]):
    download(snakemake.params.source, Path(snakemake.output[0]))
