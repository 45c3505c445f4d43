# The jobs that run an embedding model or a cross-encoder.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - immutables # Snakemake needs it, and pip would need a compiler.
  - pip
  - pip:
      - httpx2==2.18.4
      - jinja2==3.1.6
      - numpy==2.6.0
      - openai==3.80.0
      - polars==2.2.0
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - rank-bm25==0.2.2
      - scipy==1.18.1
      - seaborn==0.13.2
      - sentence-transformers==6.4.0
      - snakemake==9.27.2
      - tantivy==0.27.0
      - torch==2.16.0
      - transformers==5.27.1
