import polars as pl
import pytest
from click.testing import CliRunner

from causalrun.cli import commands
from causalrun.core.errors import InputError
from causalrun.metacausal import examples, lmcd_by_strategy, lmcd_observed


def moves(dynamics):
    return {(a, b): count for a, b, count, _ in dynamics.frame().iter_rows() if count}


def saved(tmp_path, text, name="steps.csv"):
    path = tmp_path / name
    path.write_text(text.replace("/", "\n"), encoding="utf-8")
    return path


@pytest.mark.parametrize(
    "text",
    [
        "rollout,t,state/1,0,on/1,1,none/1,2,on/2,0,on/2,1,none",
        "rollout,t,state/2,1,none/1,2,on/1,0,on/2,0,on/1,1,none",
        "My trial//Episode;Time;State/x;0;on/x;0,5;none/x;1;ON//y;0; On/y;0,5;None",
        "t,state/2000,on/2002,none/2004,on/2008,on/2010,none",
        "t,state/0,on/1,none/2,on/3,/4,NA/5,on/6,none",
    ],
    ids=["clean", "shuffled", "as typed", "a gap", "unobserved steps"],
)
def test_only_consecutive_steps_count(tmp_path, text):
    assert moves(lmcd_observed(saved(tmp_path, text))) == {("on", "none"): 2, ("none", "on"): 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("patient,t,state/1,0,a/1,1,b/2,0,a", 'row 4: t "0" comes twice'),
        ("t,state/0,a/1,b/2.7,a", 'row 4: t "2.7" is not a whole number of steps'),
        ("t,state/0,a/,b", "row 3: t .blank. is missing"),
        ("rollout,state/0,a/0,b", 'no column "t"'),
        ("t,mood/0,a/1,b", 'no column "state"'),
        ("rollout,t,state/0,0,a/1,1,b", "no rollout has a state at two consecutive steps"),
        ("strategy,t,state/x,0,a/,1,b", "row 3: strategy .blank. is missing"),
        ("strategy,t,state/x,0,a/x,1,b/y,0,a/y,1,a", "holds 2 strategies"),
        ("strategy,t,state/x,0,a/x,1,b/Total,1,2", 'strategy "Total" has no state'),
        ("rollout,t,state/1,0,a/1,1,b/NA,2,a", 'row 4: rollout "NA" is missing'),
        ("t,state/" + "/".join(f"{t},s{t}" for t in range(1002)), "over the limit of 1,000"),
    ],
    ids=range(11),
)
def test_bad_tables_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        lmcd_observed(saved(tmp_path, text))


def test_several_columns_name_a_state_and_strategies_share_their_states():
    table = pl.DataFrame(
        {"strategy": list("xxyy"), "t": [0, 1, 0, 1], "a→b": [0, 1, 0, 0], "b→a": [0, 0, 0, 0]}
    )
    x, y = lmcd_by_strategy(table, ["a→b", "b→a"]).values()
    assert x.states == y.states == ("a→b=0, b→a=0", "a→b=1, b→a=0")
    assert y.counts.tolist() == [[1, 0], [0, 0]]


def meta(*arguments):
    return CliRunner().invoke(commands, ["meta", *map(str, arguments)])


@pytest.mark.parametrize("name", examples.NAMES)
def test_the_command_reports_on_each_example(tmp_path, name):
    assert meta(name, "--out", tmp_path).exit_code == 0
    transitions = pl.read_csv(tmp_path / "transitions.csv")
    assert transitions.columns == ["strategy", "source", "target", "count", "probability"]
    assert {"diagram", "transitions", "smcate-matrix", "types"} == {
        path.stem for path in tmp_path.glob("figures/*.svg")
    }
    if name == "judge":
        assert transitions.filter(strategy="eager")["count"].to_list() == [1680, 960, 480, 480]
        assert transitions.filter(strategy="reflected")["probability"].to_list() == [1, 0, None, None]


def test_the_command_keeps_a_tables_text_as_text(tmp_path):
    table = saved(tmp_path, "strategy,t,state/<b>{x},0,=1+1/<b>{x},1,$a$/y,0,$a$/y,1,$a$")
    assert meta(table, "--out", tmp_path / "out").exit_code == 0
    assert "<b>{x}" not in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert ",'=1+1," in (tmp_path / "out/transitions.csv").read_text(encoding="utf-8")


def test_the_command_refuses_typos_and_never_overwrites_its_input(tmp_path):
    assert 'Did you mean "judge"' in meta("jugde").output
    assert meta(saved(tmp_path, "t,state/0,a/1,b", "states.csv"), "--out", tmp_path).exit_code == 2


def test_a_state_or_rollout_typed_another_way_is_the_same_one():
    typed = {
        "rollout": ["1", "１", "1", "1"],
        "t": range(4),
        "state": ["café", "cafe\u0301", "Café.", "ｃａｆé"],
    }
    found = lmcd_observed(pl.DataFrame(typed))
    assert (found.states, found.counts.tolist()) == (("café",), [[3]])
