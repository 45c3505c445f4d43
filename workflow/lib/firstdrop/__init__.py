"""Measure how misleading passages hurt a language model's long-context answers."""

import os

__version__ = "0.1.0"

# Snakemake limits a job's threads through OMP_NUM_THREADS alone. Polars and the tokenizers read
# their own variables, once, so these must be set before either is imported.
if _threads := os.environ.get("OMP_NUM_THREADS"):
    os.environ.setdefault("POLARS_MAX_THREADS", _threads)
    os.environ.setdefault("RAYON_NUM_THREADS", _threads)
