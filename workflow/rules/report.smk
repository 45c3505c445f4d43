# Reads the tables, figures and judgments of the configured experiments. Writes results/report.html.

HAS_SWEEP = "sweep" in settings.experiments


rule write_report:
    input:
        tables=expand("results/tables/{name}.csv", name=table_names(settings)),
        figures=expand("results/figures/{name}.png", name=figure_names(settings)),
        judgments=study.files("judgments") if HAS_SWEEP else [],
        traces=per_place(rules.trace_errors.output[0]) if HAS_SWEEP else [],
        layouts=[
            f"results/layouts/{model}/{dataset}/{length}.json"
            for model, dataset, length in study.all_places
        ],
        checkpoints=expand(rules.resolve_model.output[0], model=study.models_used),
    output:
        "results/report.html",
    log:
        "logs/write_report.log",
    localrule: True
    conda:
        CORE_ENV
    params:
        settings=study.tracked("analysis", flags=study.flags, config=study.effective_config()),
    script:
        "../scripts/write_report.py"
