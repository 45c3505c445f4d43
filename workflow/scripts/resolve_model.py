import json
from pathlib import Path

from firstdrop.config.cells import STORE
from firstdrop.config.definitions import Model
from firstdrop.engines.checkpoints import resolve
from firstdrop.jobs import job

with job(snakemake.log[0]):
    checkpoint = resolve(Model(**snakemake.params.model), STORE)
    Path(snakemake.output[0]).write_text(json.dumps(checkpoint._asdict(), indent=2))
