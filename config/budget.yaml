# Budget mode in place of the fixed grid. Lay it over any other config:
#   snakemake --configfile config/paper.yaml config/budget.yaml
# See docs/budget.md.
experiments: [budget]

grid:
  proportions: [0, 1, 2, 3, 5, 10, 20, 40, 60, 80, 90, 100] # those that it may choose from
