from pathlib import Path

import polars as pl

from firstdrop.config.definitions import Dataset
from firstdrop.config.schema import Pools
from firstdrop.jobs import job
from firstdrop.pools.build import PoolBuilder, build_pool
from firstdrop.pools.pool import Pool
from firstdrop.pools.retrievers import open_retriever
from firstdrop.pools.screening import Screen

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    files = snakemake.input
    retriever = open_retriever(
        Dataset(**settings["dataset"]), Path(files.retriever), files.documents, files.passages
    )
    builder = PoolBuilder(
        retriever,
        files.passages,
        Screen(pl.read_parquet(files.sample)),
        Pools(**settings["pools"]),
        settings["lengths"],
        settings["questions"],
    )
    folder = Pool.of(settings["name"]).folder
    build_pool(builder, pl.read_parquet(files.questions), settings["longest_passage"], folder)
