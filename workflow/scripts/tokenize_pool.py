from firstdrop.contexts.tokens import TokenizedPool, tokenize_pool
from firstdrop.engines.chat import ChatTokenizer
from firstdrop.jobs import job

with job(snakemake.log[0]):
    settings = snakemake.params.settings
    tokens = TokenizedPool.of(snakemake.wildcards.model, snakemake.wildcards.dataset)
    chat = ChatTokenizer(snakemake.params.setup.pinned(snakemake.input.checkpoint))
    tokenize_pool(tokens.pool, chat, settings["answer"], settings["closed_book"], tokens.folder)
