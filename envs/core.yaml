# Every job that runs no model of its own.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - immutables # Snakemake needs it, and pip would need a compiler.
  - pip
  - pip:
      - datasets==5.3.0
      - docutils==0.22.4
      - httpx2==2.18.4
      - jinja2==3.1.6
      - markdown-it-py==4.4.0
      - numpy==2.6.0
      - openai==3.80.0
      - openpyxl==3.1.5
      - polars==2.2.0
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pypdfium2==5.16.1
      - python-docx==1.2.0
      - rank-bm25==0.2.2
      - scipy==1.18.1
      - seaborn==0.13.2
      - selectolax==1.0.2
      - snakemake==9.27.2
      - tantivy==0.27.0
      - transformers==5.27.1
