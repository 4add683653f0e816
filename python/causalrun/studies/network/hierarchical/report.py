"""The report's section on the hierarchical fits."""

import polars as pl

from causalrun.analysis.base import HUMANS, Context, Frames
from causalrun.report import plots
from causalrun.report.blocks import Figure, Report, Section, Table
from causalrun.report.cells import number
from causalrun.studies.network.options import RatingOptions

_TITLE = "What do hierarchical fits say?"
_TYPICAL = {
    "b": "Leak b",
    "m": "Strength m",
    "p": "Prior p",
    "bacs": "BACS",
    "sigma": "Noise σ",
    "lapse": "Lapse rate",
}
_CHECKS = {"ea": "EA", "mv_signed": "MV", **{f"share_{end}": f"Share of {end}" for end in (0, 50, 100)}}
_REFERENCES = (
    "Hoffman, M. D., & Gelman, A. (2014). The No-U-Turn sampler. Journal of Machine Learning Research, 15, "
    "1593–1623.",
    "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. (2021). Rank-normalization, "
    "folding, and localization: An improved R̂ for assessing convergence of MCMC. Bayesian Analysis, 16, "
    "667–718.",
)
_METHODS = (
    "Each cell was also fitted hierarchically with the model {model}. The logit of each parameter was a "
    "mean μ plus a normal effect for each grouping, with its own SD τ. A rating was normal around the "
    "prediction with SD σ, and censored at 0 and 100{lapse}. Repeats of a prompt were weighted down by the "
    "share of error that they had in common. The priors were normal(0, 1.5) for μ, half-normal(1) for τ "
    "and half-normal(0.25) for σ. The No-U-Turn sampler (Hoffman & Gelman, 2014) of nuts-rs ran "
    "{wanted.chains} chains of {wanted.warmup} warm-up and {wanted.draws} kept draws. A fit was kept only "
    "with no divergence and every R̂ at most 1.01 (Vehtari et al., 2021). Its intervals hold the central "
    "95% of the posterior."
)


def build(frames: Frames, judgments: pl.DataFrame, context: Context[RatingOptions]) -> Report:
    if not (wanted := context.options.hierarchical):
        return Report()
    own = {
        name: _with_stories(frame, frames["metrics"])
        for name, frame in frames.items()
        if name.startswith("posterior") and name != "posterior_draws"
    }
    label = _label(own["posterior_fits"])
    own = {name: frame.with_columns(cell=label) for name, frame in own.items()}
    fits, posterior = own["posterior_fits"], own["posterior"]
    failed = fits.drop_nulls("reason").select("cell", "reason")
    gaps = Table("posterior_missing", "Cells with no hierarchical estimate.", failed) if len(failed) else None
    if posterior.is_empty():
        return Report(sections=[Section(_TITLE, "No cell could be fitted hierarchically.", [gaps])])

    typical = _wide(posterior)
    shown = {name: title for name, title in _TYPICAL.items() if name in typical.columns}
    spread = posterior.filter(pl.col("parameter").str.starts_with("tau_")).select(
        "cell", "parameter", tau="mean", tau_lo="lo", tau_hi="hi"
    )
    checks = own["posterior_checks"].select(
        "cell",
        pl.col("check").replace(_CHECKS),
        "observed",
        expected="mean",
        expected_lo="lo",
        expected_hi="hi",
        outside="outside",
    )
    caption = "A typical participant or story under the hierarchical fit, with 95% credible intervals."
    columns = [name + end for name in shown for end in ("", "_lo", "_hi")]
    blocks: list[Table | Figure | str | None] = [
        "A hierarchical fit gives each participant or story its own parameters, and draws those with "
        "little evidence towards the rest. It also allows for ratings that stop at 0 and 100, where least "
        "squares mistakes noise for weak rule-following. BACS is the strength of a cause less the leak, "
        "and σ is the SD of a rating's noise on a scale from 0 to 1.",
        plots.dots("posterior", caption, typical, values=shown, label="cell"),
        Table("posterior", caption, typical.select("cell", *columns), shown),
        _participants(own.get("posterior_participants")),
        Table(
            "posterior_spread",
            "How much each parameter varies between the levels of each grouping: the SD τ of its logit. At "
            "1, a chance of 0.5 runs from 0.27 to 0.73.",
            spread,
            {"tau": "τ"},
        ),
        _checked(checks),
        Table("posterior_checks", "Each cell's ratings, beside ratings simulated from its fit.", checks),
        gaps,
    ]
    lapse = ", unless it was a lapse, whose rate had the prior Beta(1, 19)" * wanted.lapse
    return Report(
        sections=[Section(_TITLE, _lead(typical, len(fits)), blocks)],
        methods=[_METHODS.format(model=context.options.hierarchical_model, lapse=lapse, wanted=wanted)],
        references=_REFERENCES,
    )


def _with_stories(frame: pl.DataFrame, metrics: pl.DataFrame) -> pl.DataFrame:
    """Calls each network by its story, where it has one."""
    if not {"numbers", "domain"} <= {*metrics.columns}:
        return frame
    keys = ["graph", "numbers"]
    stories = metrics.group_by(keys).agg(pl.col("domain").drop_nulls().first())
    named = frame.join(stories, keys, "left", nulls_equal=True, maintain_order="left")
    return named.with_columns(graph=pl.coalesce("domain", "graph"))


def _label(fits: pl.DataFrame) -> pl.Expr:
    """The agent, and as many of the other keys as it takes to tell its cells apart."""
    keys = ["agent"]
    others = fits.columns[: fits.columns.index("cognitive_model")]
    for key in sorted(others, key=lambda key: key in ("condition", "numbers")):
        if key != "agent" and fits.n_unique([*keys, key]) > fits.n_unique(keys):
            keys.append(key)
    named = [
        pl.col(key) if key in ("style", "condition", "graph") else pl.format("{} {}", pl.lit(key), key)
        for key in keys[1:]
    ]
    levels = pl.concat_str(pl.lit(None), *named, separator=", ", ignore_nulls=True)
    return pl.when(levels != "").then(pl.format("{} ({})", "agent", levels)).otherwise("agent")


def _wide(posterior: pl.DataFrame) -> pl.DataFrame:
    """A row for each cell, with people's first."""
    present = [name for name in _TYPICAL if name in posterior["parameter"]]
    return (
        posterior.sort(pl.col("agent") != HUMANS, maintain_order=True)
        .group_by("cell", maintain_order=True)
        .agg(
            pl.col(column).filter(parameter=name).first().alias(name + end)
            for name in present
            for column, end in (("mean", ""), ("lo", "_lo"), ("hi", "_hi"))
        )
    )


def _lead(typical: pl.DataFrame, cells: int) -> str:
    name, title = ("bacs", "Rule-following (BACS)") if "bacs" in typical.columns else ("sigma", "The noise σ")
    ranked = typical.select("cell", name, f"{name}_lo", f"{name}_hi").drop_nulls().sort(name).rows()
    low, high = (
        f"{number(mean)} ({number(lo)} to {number(hi)}) for {cell}"
        for cell, mean, lo, hi in (ranked[0], ranked[-1])
    )
    found = f"{title} is {low}." if len(ranked) == 1 else f"{title} runs from {low} to {high}."
    return found + f" There are estimates for {len(typical)} of {cells} cells." * (len(typical) < cells)


def _participants(values: pl.DataFrame | None) -> Figure | None:
    if values is None:
        return None
    ranked = values.filter(parameter="bacs").sort("mean")
    ranked = ranked.select(
        "cell", rank=pl.int_range(1, pl.len() + 1).over("cell"), bacs="mean", bacs_lo="lo", bacs_hi="hi"
    )
    caption = "Each participant's own rule-following (BACS), drawn towards the group's, with 95% intervals."
    return plots.lines(
        "posterior_participants",
        caption,
        ranked,
        x=("rank", "Participants, in order"),
        y=("bacs", "BACS"),
        series="cell",
    )


def _checked(checks: pl.DataFrame) -> str:
    counts = checks.group_by("check", maintain_order=True).agg(pl.sum("outside"), pl.len())
    missed = [
        check.replace("Share", "the share") + f" in {outside} of {cells} cells" * (cells > 1)
        for check, outside, cells in counts.filter(pl.col("outside") > 0).iter_rows()
    ]
    if not missed:
        return "Ratings simulated from the fits look like the real ones on every check below."
    return (
        f"Ratings simulated from the fits miss {'; '.join(missed)}. Each interval below holds 95% of the "
        "simulations. Where a check is missed, read the estimates as a summary, and not as how the "
        "answers arose."
    )
