# Reads users' files and downloads.
# Writes each corpus as parts of passages, and each data set's questions in their seeded order.


rule write_demo:
    input:
        RECORDS,
    output:
        questions="results/demo/questions.jsonl",
        corpus="results/demo/corpus.jsonl",
    log:
        "logs/write_demo.log",
    localrule: True
    conda:
        CORE_ENV
    params:
        settings=study.tracked("data", seed=settings.seed),
    script:
        "../scripts/write_demo.py"


for path, source in study.downloads.items():

    rule:
        name:
            rule_name("download", path.parent.name)
        output:
            path,
        log:
            f"logs/download/{path.parent.name}.log",
        localrule: True
        conda:
            CORE_ENV
        params:
            # Not a builtin, so not tracked: the output's path already says what is fetched.
            source=source,
        script:
            "../scripts/download.py"


for corpus in study.corpora:

    rule:
        name:
            rule_name("chunk", corpus.name)
        input:
            local_path(corpus.source),
            RECORDS,
        output:
            documents=(
                [f"{corpus.folder}/documents/{{part}}.parquet"]
                if corpus.splits
                else corpus.document_files
            ),
            passages=(
                [f"{corpus.folder}/passages/{{part}}.parquet"]
                if corpus.splits
                else corpus.passage_files
            ),
        log:
            f"logs/chunk/{corpus.name}/{'{part}' if corpus.splits else 'all'}.log",
        conda:
            CORE_ENV
        resources:
            runtime=30 * (1 if corpus.splits else corpus.parts),
        params:
            settings=study.tracked(
                "data",
                source=corpus.source,
                passages=settings.passages,
                parts=len(corpus.document_files),
            ),
            stamp=corpus.stamp,
        script:
            "../scripts/chunk_corpus.py"

    rule:
        name:
            rule_name("survey", corpus.name)
        input:
            documents=corpus.document_files,
            passages=corpus.passage_files,
        output:
            sample=f"{corpus.folder}/sample.parquet",
        log:
            f"logs/survey/{corpus.name}.log",
        conda:
            CORE_ENV
        params:
            settings=study.tracked(
                "data",
                source=corpus.source,
                seed=settings.seed,
                size=settings.pools.random_passages,
            ),
        script:
            "../scripts/survey_corpus.py"


for name, corpus in study.corpus.items():
    dataset = settings.datasets[name]
    sources = list(filter(None, (dataset.questions, dataset.question_text, dataset.qrels)))

    rule:
        name:
            rule_name("read_questions", name)
        input:
            sources=list(map(local_path, sources)),
            documents=corpus.document_files,
        output:
            table=f"results/questions/{name}.parquet",
            audit=f"results/questions/{name}.json",
        log:
            f"logs/read_questions/{name}.log",
        conda:
            CORE_ENV
        params:
            settings=study.tracked("data", name=name, dataset=dataset, seed=settings.seed),
            stamp=stamp(own_files(*sources)),
        script:
            "../scripts/read_questions.py"
