# Reads replies. Writes each cell's verdicts, in the same packs.

JUDGE = settings.judge_model
JUDGE_SETTINGS = {
    "judge": settings.judge.plain() | {"human_judgments": None},
    "model": study.model_settings(JUDGE),
    "template": study.prompts["judge"] if JUDGE else "",
}

for pack in study.packs(*(name for name in study.experiments if name != "attention")):

    rule:
        name:
            rule_name("judge", pack.name)
        input:
            "results/pools/{dataset}/questions.parquet",
            pack.paths("generations"),
            model=study.model_inputs(JUDGE),
        output:
            pack.paths("judgments"),
        log:
            f"logs/judge/{pack.name}/{{dataset}}.log",
        localrule: machine.is_local(settings, JUDGE)
        conda:
            study.environment(JUDGE)
        threads: machine.threads(settings, JUDGE)
        resources:
            **machine.resources(settings, JUDGE, cost.judge_minutes(settings, pack.cells)),
        params:
            setup=study.setup(JUDGE),
            settings=study.tracked(
                "judging", cells=[cell.plain() for cell in pack.cells], **JUDGE_SETTINGS
            ),
        script:
            "../scripts/judge_replies.py"


rule judge_agreement:
    input:
        RECORDS,
        human=get_human_judgments,
        model=study.model_inputs(JUDGE),
    output:
        "results/tables/judge_agreement.csv",
    log:
        "logs/judge_agreement.log",
    localrule: machine.is_local(settings, JUDGE)
    conda:
        study.environment(JUDGE)
    threads: machine.threads(settings, JUDGE)
    resources:
        **machine.resources(settings, JUDGE, settings.jobs.max_minutes),
    params:
        setup=study.setup(JUDGE),
        settings=study.tracked("judging", **JUDGE_SETTINGS),
        stamp=get_human_stamp,
    script:
        "../scripts/judge_agreement.py"
