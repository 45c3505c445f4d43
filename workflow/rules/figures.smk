# Each figure reads only the cells that it shows. Writes results/figures, as PDF and PNG.

CURVES = {"model": settings.figures.curve_models, "length": settings.figures.curve_lengths}
PROBED = scope(settings, "attention")[0]
FIGURE_INPUTS = {
    "fig1": [],
    "fig2": study.files("judgments", **CURVES),
    "fig3": study.files("judgments", level=[0, 10, 100, grid.proportions[0]]),
    "fig4": [],
    "fig5": study.files("probes", "attention", model=PROBED[:1]),
    "fig6": study.files("judgments", "temperature"),
    "fig7": [],
    "fig8": study.files("judgments", "filtering"),
    "fig9": study.files("judgments", "reduction"),
    "fig10": study.files("probes", "attention", model=PROBED[1:] or PROBED),
    "attention_mass": study.files("probes", "attention"),
    "fitted": study.files("judgments", **CURVES),
    "published/fig2": [PUBLISHED],
    "published/fig3": [PUBLISHED],
}
if "budget" in settings.experiments:
    FIGURE_INPUTS["budget"] = study.files("judgments", "budget")

for figure, files in FIGURE_INPUTS.items():

    rule:
        name:
            rule_name("draw", figure)
        input:
            files,
        output:
            figure_files(figure),
        log:
            f"logs/draw/{figure}.log",
        localrule: True
        conda:
            CORE_ENV
        params:
            settings=study.tracked(
                "analysis", flags=study.flags, figure=figure, **study.figure_settings(figure)
            ),
        script:
            "../scripts/draw_figure.py"
