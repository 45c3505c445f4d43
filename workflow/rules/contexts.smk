# Reads pools and tokenizers.
# Writes each cell's prompts as recipes: rows of the pool, and where each is cut.


rule tokenize_pool:
    input:
        pool_files(),
        checkpoint=rules.resolve_model.output[0],
    output:
        token_files(),
    log:
        "logs/tokenize_pool/{model}/{dataset}.log",
    localrule: True
    conda:
        CORE_ENV
    params:
        setup=get_setup,
        settings=get_token_settings,
    script:
        "../scripts/tokenize_pool.py"


rule build_layout:
    input:
        pool_files(),
        token_files(),
        checkpoint=rules.resolve_model.output[0],
        leaks=get_leak_files,
    output:
        layout=layout_file(),
        summary="results/layouts/{model}/{dataset}/{length}.json",
    log:
        "logs/build_layout/{model}/{dataset}/{length}.log",
    localrule: True
    conda:
        CORE_ENV
    params:
        setup=get_setup,
        settings=get_layout_settings,
    script:
        "../scripts/build_layout.py"


for experiment in study.experiments:
    for model, length in study.places(experiment):
        cells = cells_at(settings, experiment, model, ANY_DATASET, length)

        if experiment != "budget":

            rule:
                name:
                    rule_name("write_contexts", experiment, model, length)
                input:
                    pool_files(),
                    token_files(model),
                    layout=layout_file(model, length),
                output:
                    [cell.path("contexts") for cell in cells],
                log:
                    f"logs/write_contexts/{experiment}/{model}/{{dataset}}/{length}.log",
                localrule: True
                conda:
                    CORE_ENV
                params:
                    settings=study.tracked(
                        "contexts",
                        cells=[cell.plain() for cell in cells],
                        questions=grid.questions,
                        filtering=study.filtering_for(experiment),
                    ),
                script:
                    "../scripts/write_contexts.py"

        for step, cell in enumerate(cells if experiment == "budget" else []):

            rule:
                name:
                    rule_name("plan_round", model, length, step)
                input:
                    pool_files(),
                    token_files(model),
                    layout=layout_file(model, length),
                    earlier=[earlier.path("judgments") for earlier in cells[:step]],
                output:
                    cell.path("contexts"),
                log:
                    f"logs/plan_round/{cell.name}.log",
                localrule: True
                conda:
                    CORE_ENV
                params:
                    settings=study.tracked(
                        "contexts", cells=[cell.plain()], grid=grid, budget=settings.budget
                    ),
                script:
                    "../scripts/plan_round.py"
