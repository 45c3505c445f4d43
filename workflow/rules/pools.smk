# Reads passages and questions.
# Writes an index for each corpus, and for each data set a pool, its leak verdicts and its audit.

for corpus in study.corpora:

    rule:
        name:
            rule_name("index_in_memory", corpus.name)
        input:
            passages=corpus.passage_files,
        output:
            f"{corpus.folder}/rank-bm25",
        log:
            f"logs/index/{corpus.name}/rank-bm25.log",
        conda:
            CORE_ENV
        resources:
            mem_mb=16000,
        params:
            settings=study.tracked("pools"),
        script:
            "../scripts/index_in_memory.py"

    rule:
        name:
            rule_name("index_part", corpus.name)
        input:
            passages=f"{corpus.folder}/passages/{{part}}.parquet",
        output:
            directory(f"{corpus.folder}/tantivy-parts/{{part}}"),
        log:
            f"logs/index/{corpus.name}/{{part}}.log",
        conda:
            CORE_ENV
        params:
            settings=study.tracked("pools"),
        script:
            "../scripts/index_part.py"

    rule:
        name:
            rule_name("join_index", corpus.name)
        input:
            parts=[f"{corpus.folder}/tantivy-parts/{part}" for part in range(corpus.parts)],
        output:
            directory(f"{corpus.folder}/tantivy"),
        log:
            f"logs/index/{corpus.name}/tantivy.log",
        localrule: True
        conda:
            CORE_ENV
        script:
            "../scripts/join_index.py"


for name, corpus in study.corpus.items():
    dataset = settings.datasets[name]

    rule:
        name:
            rule_name("build_pool", name)
        input:
            questions=f"results/questions/{name}.parquet",
            retriever=(
                local_path(dataset.run) if dataset.run else f"{corpus.folder}/{dataset.retriever}"
            ),
            sample=f"{corpus.folder}/sample.parquet",
            documents=corpus.document_files,
            passages=corpus.passage_files,
        output:
            pool_files(name),
        log:
            f"logs/build_pool/{name}.log",
        conda:
            CORE_ENV
        params:
            settings=study.tracked(
                "pools",
                name=name,
                dataset=dataset,
                pools=settings.pools,
                lengths=grid.lengths,
                questions=study.questions,
                longest_passage=settings.passages.target_tokens[1],
            ),
            stamp=stamp(own_files(dataset.run)),
        script:
            "../scripts/build_pool.py"


if leak_model := settings.leak_filter.model:

    rule filter_leaks:
        input:
            pool_files(),
            get_shallower_leak_file,
            model=study.model_inputs(leak_model),
        output:
            "results/leaks/{dataset}/{length}/{block}.parquet",
        log:
            "logs/filter_leaks/{dataset}/{length}/{block}.log",
        localrule: machine.is_local(settings, leak_model)
        conda:
            study.environment(leak_model)
        threads: machine.threads(settings, leak_model)
        resources:
            **machine.resources(
                settings, leak_model, leak_minutes(settings) / leak_blocks(settings)
            ),
        params:
            setup=study.setup(leak_model),
            settings=study.tracked(
                "pools",
                model=study.model_settings(leak_model),
                leak_filter=settings.leak_filter,
                template=study.prompts["leak_filter"],
                blocks=leak_blocks(settings),
            ),
        script:
            "../scripts/filter_leaks.py"


rule audit_pool:
    input:
        pool_files(),
        questions="results/questions/{dataset}.json",
        leaks=get_deepest_leak_files,
    output:
        report("results/audits/{dataset}.md", caption="../report/audit.rst", category="Pools"),
    log:
        "logs/audit_pool/{dataset}.log",
    localrule: True
    conda:
        CORE_ENV
    params:
        settings=study.tracked("pools", flags=study.flags),
    script:
        "../scripts/audit_pool.py"
