"""The statistics that compare cells: across domains, between agents and over conditions."""

import polars as pl

from causalrun.analysis.base import HUMANS, Context, Frames
from causalrun.analysis.stats import benjamini_hochberg
from causalrun.core.judgments import ANSWERED
from causalrun.studies.collider import measures
from causalrun.studies.collider.options import Options
from causalrun.studies.collider.statistics.contrasts import contrasts, matched_cells
from causalrun.studies.collider.statistics.ranks import kruskal_wallis, mann_whitney

CELL = list(measures.CELL)
IS_HUMAN = pl.col("agent") == HUMANS
TURN = pl.col("temperature").fill_null(-1).rank("dense").over("agent", "condition", "style", "graph")
"""1 for the lowest temperature at which an agent answered a condition, 2 for the next, and so on."""
_PEERS = ["condition", "style", "graph", "turn"]
"""Agents that were asked the same, whatever temperature each one was given."""


def extend(
    frames: Frames, judgments: pl.DataFrame, context: Context[Options], people: pl.DataFrame | None = None
) -> Frames:
    """Adds the test across domains to `metrics`, and the frames that compare cells."""
    answered = judgments.filter(ANSWERED)
    rows = answered.select(*CELL, "domain", "judgment")
    in_domains = rows.drop_nulls("domain")
    domains = (
        kruskal_wallis(in_domains, CELL, "domain")
        .with_columns(turn=TURN, human=IS_HUMAN)
        .select(
            *CELL,
            domain_h="h",
            domain_p="p",
            domain_p_adjusted=benjamini_hochberg(pl.col("p")).over(*_PEERS, "human"),
        )
    )
    return frames | {
        "metrics": frames["metrics"].join(
            domains, on=CELL, how="left", nulls_equal=True, maintain_order="left"
        ),
        "domain_pairs": mann_whitney(in_domains.sort(*CELL, "domain"), CELL, "domain"),
        "agent_pairs": _agent_pairs(answered),
        "robustness": robustness(selected(frames["metrics"])),
        "contrasts": _contrasts(answered, context, people),
    }


def selected(metrics: pl.DataFrame) -> pl.DataFrame:
    """One row per cell. Where a logistic model won, BACS comes from the best model that has one."""
    with_bacs = metrics.drop_nulls("bacs").sort("selected", "loocv_r2", descending=True, nulls_last=True)
    borrowed = pl.selectors.matches(r"^(bacs|b|m|p)(_lo|_hi)?$")
    strengths = with_bacs.unique(CELL, keep="first").select(*CELL, borrowed, bacs_model="cognitive_model")
    return (
        metrics.filter("selected")
        .drop(borrowed)
        .join(strengths, on=CELL, how="left", nulls_equal=True, maintain_order="left")
    )


def placed(cells: pl.DataFrame) -> pl.DataFrame:
    """The cells that count towards robustness. One that lost most of its answers would add only noise."""
    answers = pl.col("n_answered")
    fitted = cells.drop_nulls(["bacs", "loocv_r2"]).filter(TURN == 1)
    return fitted.filter(2 * answers >= answers.median().over("agent", "graph"))


def robustness(cells: pl.DataFrame) -> pl.DataFrame:
    """Each agent's `spread`: the standard distance of its cells in the plane of BACS and LOOCV R².

    R² has no floor, and any value below zero already says that the model fails, so it counts as zero.
    """
    bacs, fit = pl.col("bacs"), pl.col("loocv_r2").clip(0)
    return (
        placed(cells)
        .group_by("agent", "graph", maintain_order=True)
        .agg(
            n_cells=pl.len().cast(pl.Int64),
            spread=(bacs.var() + fit.var()).sqrt(),
            mean_bacs=bacs.mean(),
            mean_loocv_r2=fit.mean(),
            worst_loocv_r2=pl.col("loocv_r2").min(),
        )
    )


def _agent_pairs(answered: pl.DataFrame) -> pl.DataFrame:
    """People who answered a graph in one condition only are compared with the agents of every condition."""
    rows = answered.select(*CELL, "judgment", turn=TURN)
    is_baseline = IS_HUMAN & (pl.struct(CELL).filter(IS_HUMAN).n_unique().over("graph") == 1)
    others = rows.filter(~is_baseline)
    baseline = (
        rows.filter(is_baseline)
        .select("agent", "graph", "judgment")
        .join(others.select(_PEERS).unique(), on="graph")
    )
    everyone = pl.concat([baseline, others], how="diagonal").sort(*_PEERS, ~IS_HUMAN, "agent")
    temperatures = others.select("agent", *_PEERS, "temperature").unique()
    simulated = answered.filter("simulated")["agent"].unique().to_list()
    return (
        mann_whitney(everyone, _PEERS, "agent")
        .join(temperatures, on=["agent", *_PEERS], how="left", nulls_equal=True, maintain_order="left")
        .select(
            *CELL,
            "other_agent",
            pl.col("other_agent").is_in(simulated).alias("other_simulated"),
            pl.exclude(*CELL, "turn", "other_agent"),
        )
    )


def _contrasts(
    answered: pl.DataFrame, context: Context[Options], people: pl.DataFrame | None
) -> pl.DataFrame:
    cells = (
        answered.group_by(CELL)
        .agg(pl.col("family", "effort", "top_p", "content", "load").first())
        .sort(CELL)
        .with_row_index("id")
    )
    pairs = matched_cells(cells)
    needed = cells.filter(pl.col("id").is_in(pl.concat([pairs["treated"], pairs["control"]]).implode()))
    rows = answered.join(needed, on=CELL, how="semi", nulls_equal=True, maintain_order="left")
    units = measures.units(rows, context, people).join(
        needed, on=CELL, nulls_equal=True, maintain_order="left"
    )
    return contrasts(pairs, units.select("id", "measure", "unit", "value"))
