from firstdrop.config.definitions import Source
from firstdrop.config.schema import Passages
from firstdrop.data.corpus import chunk_corpus
from firstdrop.jobs import job

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    chunk_corpus(
        Source(**settings["source"]),
        Passages(**settings["passages"]),
        int(snakemake.wildcards.get("part", 0)),
        settings["parts"],
        snakemake.output.documents,
        snakemake.output.passages,
    )
