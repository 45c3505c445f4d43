# The transformers engine and the attention probe.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - immutables # Snakemake needs it, and pip would need a compiler.
  - pip
  - pip:
      - accelerate==1.16.0
      - httpx2==2.18.4
      - jinja2==3.1.6
      - numpy==2.6.0
      - openpyxl==3.1.5
      - polars==2.2.0
      - pydantic==2.14.4
      - snakemake==9.27.2
      - torch==2.16.0
      - transformers==5.27.1
