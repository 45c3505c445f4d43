# Reads judgments and probes. Writes results/tables.


rule tabulate_accuracy:
    input:
        sweep=study.files("judgments"),
    output:
        accuracy=table_file("accuracy"),
        ratios=table_file("drop_ratio"),
        summary="results/tables/summary.txt",
    log:
        "logs/tabulate_accuracy.log",
    localrule: True
    conda:
        CORE_ENV
    params:
        settings=study.tracked("analysis", flags=study.flags),
    script:
        "../scripts/tabulate_accuracy.py"


rule fit_curves:
    input:
        sweep=study.files("judgments"),
    output:
        tolerance=table_file("tolerance"),
        fitted=table_file("fitted"),
    log:
        "logs/fit_curves.log",
    localrule: True
    conda:
        CORE_ENV
    params:
        settings=study.tracked("analysis", flags=study.flags, analysis=settings.analysis),
    script:
        "../scripts/fit_curves.py"


rule compare_cells:
    input:
        sweep=study.files("judgments"),
    output:
        depth=table_file("gold_depth"),
        models=table_file("model_comparison"),
    log:
        "logs/compare_cells.log",
    localrule: True
    conda:
        CORE_ENV
    params:
        settings=study.tracked("analysis", flags=study.flags),
    script:
        "../scripts/compare_cells.py"


rule tabulate_controls:
    input:
        controls=study.files("judgments", "controls"),
    output:
        table_file("controls"),
    log:
        "logs/tabulate_controls.log",
    localrule: True
    conda:
        CORE_ENV
    params:
        settings=study.tracked("analysis", flags=study.flags),
    script:
        "../scripts/tabulate_controls.py"


rule tabulate_beyond_memory:
    input:
        sweep=study.files("judgments"),
        controls=rules.tabulate_controls.input.controls,
    output:
        table_file("beyond_memory"),
    log:
        "logs/tabulate_beyond_memory.log",
    localrule: True
    conda:
        CORE_ENV
    params:
        settings=study.tracked("analysis", flags=study.flags),
    script:
        "../scripts/tabulate_beyond_memory.py"


rule trace_errors:
    input:
        pool_files(),
        sweep=get_place_judgments,
        layout=layout_file(),
    output:
        "results/traces/{model}/{dataset}/{length}.parquet",
    log:
        "logs/trace_errors/{model}/{dataset}/{length}.log",
    localrule: True
    conda:
        CORE_ENV
    params:
        settings=study.tracked("analysis", flags=study.flags),
    script:
        "../scripts/trace_errors.py"


rule tabulate_errors:
    input:
        sweep=study.files("judgments"),
        traces=per_place(rules.trace_errors.output[0]),
    output:
        traced=table_file("traced_errors"),
        first=table_file("first_failures"),
    log:
        "logs/tabulate_errors.log",
    localrule: True
    conda:
        CORE_ENV
    params:
        settings=study.tracked("analysis", flags=study.flags),
    script:
        "../scripts/tabulate_errors.py"


rule tabulate_model:
    input:
        sweep=get_model_judgments,
    output:
        paper_table_files("by_model/{model}"),
    log:
        "logs/tabulate_model/{model}.log",
    localrule: True
    conda:
        CORE_ENV
    params:
        settings=study.tracked("analysis", flags=study.flags),
    script:
        "../scripts/tabulate_model.py"


rule tabulate_beside_published:
    input:
        sweep=study.files("judgments"),
        published=PUBLISHED,
    output:
        table_file("beside_published"),
    log:
        "logs/tabulate_beside_published.log",
    localrule: True
    conda:
        CORE_ENV
    params:
        settings=study.tracked("analysis", flags=study.flags, names=paper_names(settings)),
    script:
        "../scripts/tabulate_beside_published.py"


rule tabulate_composition:
    input:
        contexts=study.files("contexts", "filtering"),
    output:
        paper_table_files("table1"),
    log:
        "logs/tabulate_composition.log",
    localrule: True
    conda:
        CORE_ENV
    params:
        settings=study.tracked("analysis", flags=study.flags),
    script:
        "../scripts/tabulate_composition.py"


rule tabulate_margins:
    input:
        probes=study.files("probes", "attention"),
    output:
        margins=table_file("margins"),
        stability=paper_table_files("table6"),
    log:
        "logs/tabulate_margins.log",
    localrule: True
    conda:
        CORE_ENV
    params:
        settings=study.tracked("analysis", flags=study.flags, heads=settings.attention.heads),
    script:
        "../scripts/tabulate_margins.py"


for experiment in ("temperature", "filtering", "reduction"):

    rule:
        name:
            f"tabulate_{experiment}"
        input:
            study.files("judgments", experiment),
        output:
            table_file(experiment),
        log:
            f"logs/tabulate_{experiment}.log",
        localrule: True
        conda:
            CORE_ENV
        params:
            settings=study.tracked("analysis", flags=study.flags, experiment=experiment),
        script:
            "../scripts/tabulate_experiment.py"


if "budget" in settings.experiments:

    rule tabulate_budget:
        input:
            study.files("judgments", "budget"),
        output:
            budget=table_file("budget"),
            budget_measured=table_file("budget_measured"),
            budget_fitted=table_file("budget_fitted"),
            summary="results/tables/budget.txt",
        log:
            "logs/tabulate_budget.log",
        localrule: True
        conda:
            CORE_ENV
        params:
            settings=study.tracked("analysis", flags=study.flags, grid=grid, budget=settings.budget),
        script:
            "../scripts/tabulate_budget.py"
