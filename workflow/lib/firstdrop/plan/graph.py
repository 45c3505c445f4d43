"""Every job of a study, by the files that it makes."""

from firstdrop.errors import FirstdropError
from firstdrop.plan.answers import answer_jobs
from firstdrop.plan.contexts import context_jobs
from firstdrop.plan.data import data_jobs
from firstdrop.plan.defences import defence_jobs
from firstdrop.plan.drafting import drafting_jobs
from firstdrop.plan.job import Job
from firstdrop.plan.models import model_jobs
from firstdrop.plan.outlook import outlook_jobs
from firstdrop.plan.outputs import output_jobs
from firstdrop.plan.pools import pool_jobs
from firstdrop.plan.study import Study
from firstdrop.plan.top_k import top_k_jobs

STAGES = (
    data_jobs,
    model_jobs,
    drafting_jobs,
    pool_jobs,
    outlook_jobs,
    defence_jobs,
    context_jobs,
    top_k_jobs,
    answer_jobs,
    output_jobs,
)


class Plan:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.jobs = [job for stage in STAGES for job in stage(study)]
        self.makers: dict[str, Job] = {}
        for job in self.jobs:
            for file in job.outputs:
                if file in self.makers:
                    raise FirstdropError(
                        f"{file} would be made twice. Two cells or outputs have the same name."
                    )
                self.makers[file] = job

    def maker_of(self, file: str) -> Job:
        if file not in self.makers:
            raise FirstdropError(f"No job of this config makes {file}.")
        return self.makers[file]

    def jobs_of[J: Job](self, kind: type[J]) -> list[J]:
        return [job for job in self.jobs if isinstance(job, kind)]
