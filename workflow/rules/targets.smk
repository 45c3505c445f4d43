# Named targets, to stop after a stage: before the GPU, or before a paid judge.

JUDGED = [name for name in settings.experiments if name != "attention"]


rule pools:
    input:
        expand(rules.audit_pool.output, dataset=grid.datasets),
    localrule: True


rule contexts:
    input:
        # Budget mode's later prompts depend on its earlier answers.
        [study.files("contexts", name) for name in settings.experiments if name != "budget"],
    localrule: True


rule generations:
    input:
        [study.files("generations", name) for name in JUDGED],
    localrule: True


rule judgments:
    input:
        [study.files("judgments", name) for name in JUDGED],
    localrule: True


rule tables:
    input:
        rules.write_report.input.tables,
        rules.pools.input,
    localrule: True


rule figures:
    input:
        rules.write_report.input.figures,
    localrule: True


rule published:
    input:
        expand("results/figures/published/{name}.pdf", name=["fig2", "fig3"]),
    localrule: True


rule estimate:
    log:
        "logs/estimate.log",
    localrule: True
    conda:
        CORE_ENV
    params:
        config=settings.plain(),
        # A log counts as an output, so without a changing param this would print only once.
        asked=STARTED,
    script:
        "../scripts/estimate.py"
