from firstdrop.figures.catalogue import draw_figure
from firstdrop.jobs import job

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    draw_figure(settings, snakemake.input, snakemake.output)
