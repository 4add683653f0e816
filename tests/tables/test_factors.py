import polars as pl
import pytest

import causalrun
from causalrun import InputError

MEANS = {
    "closed": [20, 65, 90, 50, 50, 55, 65, 88, 30, 30, 25],
    "open": [30, 65, 85, 50, 50, 60, 65, 75, 35, 35, 30],
}
TABLE = pl.DataFrame(
    {"agent": "lab", "participant": person, "world": world, "task": task, "judgment": mean + person}
    for person in range(3)
    for world, means in MEANS.items()
    for task, mean in enumerate(means, 1)
)
ROW = pl.int_range(pl.len())


@pytest.fixture
def analysed(tmp_path):
    def run(table, **settings):
        results = causalrun.analyze(table, out=tmp_path, quiet=True, resamples=0, levels="pooled", **settings)
        return results.metrics.filter("selected", agent="lab")

    return run


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        TABLE.with_columns(seconds=ROW / 7, trial=pl.format("t{}", ROW)),
        pl.concat([TABLE, TABLE]).with_columns(seconds=ROW / 7),
        TABLE.with_columns(world=pl.col("world") == "open"),
    ],
)
def test_a_hidden_factor_is_refused(analysed, table):
    with pytest.raises(InputError, match=r'only the column "world" .* Is it a factor\?'):
        analysed(table)


def test_a_declared_factor_splits_the_cells(analysed):
    found = analysed(TABLE.rename({"world": "World"}), factors="world")
    assert dict(found["world", "ea"].rows()) == pytest.approx({"closed": 0.33, "open": 0.15})


@pytest.mark.parametrize("key", ["sampled", "ignore"])
def test_a_sampled_or_ignored_column_splits_nothing(analysed, key, caplog):
    assert analysed(TABLE, **{key: "world"})["ea"].to_list() == pytest.approx([0.24])
    assert not caplog.messages


def test_unused_columns_are_named(analysed, caplog):
    analysed(TABLE.filter(world="open").with_columns(age=20 + pl.col("participant"), empty=None))
    (message,) = caplog.messages
    assert "not used: world, age." in message


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.drop("world"), 'no column "world", which is declared'),
        (TABLE.with_columns(pl.when(ROW != 4).then("world")), r"row 5: world \(blank\) needs a value"),
        (
            TABLE.with_columns(world=pl.when(ROW != 4).then("world").otherwise(pl.lit("Closed"))),
            "one spelling",
        ),
    ],
)
def test_mistakes_in_a_factor_are_named(analysed, table, message):
    with pytest.raises(InputError, match=message):
        analysed(table, factors="world")
