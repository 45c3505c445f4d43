# The vLLM engine. It brings its own torch.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - immutables # Snakemake needs it, and pip would need a compiler.
  - pip
  - pip:
      - httpx2==2.18.4
      - jinja2==3.1.6
      - numpy==2.4.6 # vLLM needs one below 2.5.
      - openpyxl==3.1.5
      - polars==2.2.0
      - pydantic==2.14.4
      - snakemake==9.27.2
      - transformers==5.27.1
      - vllm==0.36.0
