# Reads contexts. Writes each cell's replies, or for the attention experiment its probes.
# A job does a pack of cells. A long pack is split into blocks of questions, which are then merged.
# Results also go, as they arrive, to results/store, which no rule declares and so none deletes.

for pack in study.packs(*study.experiments):
    first = pack.cells[0]
    is_probe = first.experiment == "attention"
    verb, stage = ("probe", "probes") if is_probe else ("generate", "generations")
    suffix = Path(pack.name, "{dataset}", "{block}" if pack.blocks > 1 else "")
    block_file = f"results/blocks/{suffix}.parquet"

    rule:
        name:
            rule_name(verb, pack.name)
        input:
            pool_files(),
            token_files(first.model),
            pack.paths("contexts"),
            # Equal prompts are then found in the store, not run twice at once.
            study.run_first(pack),
            model=study.model_inputs(first.model),
        output:
            block_file if pack.blocks > 1 else pack.paths(stage),
        log:
            f"logs/{verb}/{suffix}.log",
        localrule: machine.is_local(settings, first.model)
        conda:
            str(ROOT / "envs" / "transformers.yaml") if is_probe else study.environment(first.model)
        threads: machine.threads(settings, first.model)
        resources:
            **machine.resources(settings, first.model, pack.minutes / pack.blocks),
        params:
            setup=study.setup(first.model),
            settings=study.tracked(
                "attention" if is_probe else "generation",
                model=study.model_settings(first.model),
                cells=[cell.plain() for cell in pack.cells],
                blocks=pack.blocks,
                stage=stage,
            ),
        script:
            "../scripts/run_pack.py"

    if pack.blocks > 1:

        rule:
            name:
                rule_name("merge", pack.name)
            input:
                pack.paths("contexts"),
                blocks=[block_file.replace("{block}", str(block)) for block in range(pack.blocks)],
            output:
                pack.paths(stage),
            log:
                f"logs/merge/{pack.name}/{{dataset}}.log",
            localrule: True
            conda:
                CORE_ENV
            params:
                settings={"stage": stage, "cells": [cell.plain() for cell in pack.cells]},
            script:
                "../scripts/merge_blocks.py"
