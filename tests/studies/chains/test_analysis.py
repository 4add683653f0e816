import numpy as np
import polars as pl

import causalrun
from causalrun.analysis.base import Context
from causalrun.core.judgments import conform
from causalrun.studies.chains import STUDY, Options

CONFIG = {"study": "chains", "agents": [{"provider": "simulated", "model": "tracer"}]}


def harder(chance):
    """For each kind of query, the share of 400 agents for whom it is called harder."""
    agents = pl.DataFrame({"agent": list(map(str, range(400)))})
    rows = causalrun.prompts(CONFIG).drop("prompt").join(agents, how="cross")
    right = pl.lit(np.random.default_rng(0).random(len(rows))) < chance
    judgments = conform(
        rows.with_columns(judgment=pl.col("gold") == right, hedged=False, status=pl.lit("answered"))
    )
    queries = STUDY.analyses[0].tables(judgments, Context(Options()))["queries"]
    called = (pl.col("p_adjusted") < 0.05) & (pl.col("difference") < 0)
    return dict(queries.group_by("query").agg(called.mean()).rows())


def test_distance_alone_makes_no_kind_of_query_harder():
    assert sum(harder(0.5 + 0.5 * 0.7 ** pl.col("distance")).values()) < 0.07


def test_a_harder_kind_of_query_is_found():
    assert harder(pl.when(query="flipped").then(0.5).otherwise(0.9))["flipped"] > 0.8
