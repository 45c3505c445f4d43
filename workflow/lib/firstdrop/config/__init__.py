"""Settings, and the jobs that follow from them. Light: every Snakemake start imports this."""
