"""One set of answers in every shape, and the tables that must not pass."""

import csv
import json
import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import causalrun
from causalrun.run.sources import load_sources
from causalrun.studies.collider.tasks import TASK_NAMES

MEANS = [20, 65, 90, 55, 45, 60, 65, 75, 30, 30, 25]
_noise = random.Random(1)
ANSWERS = {
    f"p{person}": {task: mean + _noise.randint(-9, 9) for task, mean in zip(TASK_NAMES, MEANS, strict=True)}
    for person in range(1, 7)
}
LONG = pl.DataFrame(
    [(person, *answer) for person, given in ANSWERS.items() for answer in given.items()],
    ["participant", "task", "judgment"],
    orient="row",
)
WIDE = LONG.pivot("task", index="participant")
P1, JUDGMENT = pl.col("participant") == "p1", pl.col("judgment")


def loaded(*sources, **settings):
    return load_sources(sources, settings)


def answers(*sources, **settings):
    return loaded(*sources, **settings).judgments.select(LONG.columns).cast(LONG.schema)


def left_out(*sources, **settings):
    return loaded(*sources, **settings).excluded.drop("source").rows()


def write(path, rows, **dialect):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def prolific(person):
    return f"5f{person[1:]:a>22}"


def qualtrics(path, people=ANSWERS, more=()):
    """As "Understanding Your Dataset" describes an export, with a slider for each question."""
    titles = [f"{title}_1" for title in next(iter(people.values()))]
    own = [
        "StartDate",
        "Status",
        "IPAddress",
        "Duration (in seconds)",
        "Finished",
        "ResponseId",
        "PROLIFIC_PID",
    ]
    texts = ["Start Date", "Response Type", "IP Address", own[3], "Finished", "Response ID", own[6]]
    rows = [
        [
            "2026-05-01 10:00:00",
            "IP Address",
            "192.0.2.7",
            300,
            "True",
            person,
            prolific(person),
            *given.values(),
        ]
        for person, given in people.items()
    ]
    header = [own + titles, texts + ["How likely,\nin all?"] * len(titles)]
    return write(path, [*header, [json.dumps({"ImportId": name}) for name in header[0]], *rows, *more])


def screens(
    person, kind="html-slider-response", page=lambda task, rating: {"task": task, "response": rating}
):
    shown = [
        {"trial_type": "instructions", "rt": 9000},
        {"trial_type": "html-button-response", "response": 0},
    ]
    shown += [{"trial_type": kind, "rt": 4000, **page(*answer)} for answer in ANSWERS[person].items()]
    return [screen | {"trial_index": at, "PROLIFIC_PID": prolific(person)} for at, screen in enumerate(shown)]


def jspsych(path, shown):
    """As jsPsych's `csv()` writes it: every cell in quotes, and an object as JSON."""
    titles = list(dict.fromkeys(title for screen in shown for title in screen))
    cells = [[screen.get(title, "") for title in titles] for screen in shown]
    cells = [[json.dumps(cell) if isinstance(cell, dict) else cell for cell in row] for row in cells]
    return write(path, [titles, *cells], quoting=csv.QUOTE_ALL)


def shapes(folder):
    yield "long", write(folder / "long.csv", [LONG.columns, *LONG.rows()]), {}
    yield "wide", write(folder / "wide.csv", [WIDE.columns, *WIDE.rows()]), {}
    yield "qualtrics", qualtrics(folder / "export.csv"), {}
    yield "jspsych", jspsych(folder / "all.csv", [one for person in ANSWERS for one in screens(person)]), {}
    yield "wide without ids", WIDE.drop("participant"), {}
    yield "mapped", LONG.rename({"task": "Q", "judgment": "y"}), {"columns": {"task": "q", "Judgment": "y"}}
    numbered = {task: f"Q{at}" for at, task in enumerate(TASK_NAMES)}
    yield (
        "wide and mapped",
        WIDE.rename(numbered),
        {"questions": {title: task for task, title in numbered.items()}},
    )
    for name in ("json", "pages", "psychojs"):
        (folder / name).mkdir()
    for person, given in ANSWERS.items():
        (folder / "json" / f"{person}.json").write_text(json.dumps(screens(person), indent=1))
        pages = screens(person, "survey-text", lambda task, rating: {"response": {task: str(rating)}})
        jspsych(folder / "pages" / f"{person}.csv", pages)
        titles = [
            "go.keys",
            "slider.response",
            "slider.rt",
            "task",
            "participant",
            "expName",
            "psychopyVersion",
        ]
        rows = [["space", "", "", ""], *(["", rating, 2.5, task] for task, rating in given.items())]
        path = folder / "psychojs" / f"{prolific(person)}_study_2026-05-01.csv"
        write(path, [titles, *([*row, "", "study", "2024.2.4"] for row in rows)])
    (folder / "psychojs" / "aborted.csv").write_text("")
    for name in ("json", "pages", "psychojs"):
        yield name, folder / name, {}


def test_every_shape_gives_the_same_metrics_and_no_recruitment_id(tmp_path):
    expected = None
    for name, source, settings in shapes(tmp_path):
        found = loaded(source, resamples=100, levels="pooled", cognitive_models="noisy-or", **settings)
        assert found.judgments["judgment"].to_list() == LONG["judgment"].to_list(), name
        assert found.judgments["participant"].n_unique() == 6, name
        text = found.judgments.write_csv()
        assert "aaaa" not in text and "192.0.2" not in text, name
        if name in ("long", "wide", "qualtrics", "jspsych"):
            metrics = found.study.analyze(found.judgments, found.context)["metrics"]
            assert_frame_equal(metrics, expected := metrics if expected is None else expected)


def test_previews_and_dropouts_leave_a_qualtrics_export(tmp_path):
    more = [
        ["2026-05-01", "Survey Preview", "", 5, "True", "R_a", "", *MEANS],
        ["2026-05-01", 0, "", 5, 0, "R_b", "", 40, 50, *[""] * 9],
    ]
    path = qualtrics(tmp_path / "export.csv", more=more)
    assert left_out(path) == [("a preview, a test or spam", 1, 11), ("did not finish", 1, 2)]
    assert left_out(path, exclude={"unfinished": False, "faster_than": 60})[1] == (
        "took less than 60 seconds",
        1,
        2,
    )


@pytest.mark.parametrize(
    ("columns", "rule", "count"),
    [
        ({"ok": pl.when(pl.col("task") == "I").then(~P1)}, {"checks": {"ok": True}}, (1, 11)),
        ({"ok": pl.when(~P1).then(pl.lit("Yes."))}, {"checks": {"OK": "yes"}}, (1, 11)),
        ({"age": pl.when(P1).then(17).otherwise(30)}, {"where": {"age": "< 18"}}, (1, 11)),
        ({}, {"where": {"task": ["I", "II"]}}, (6, 12)),
        ({}, {"unless": {"participant": "p2"}}, (5, 55)),
        ({"seconds": pl.when(P1).then(1).otherwise(5) + JUDGMENT / 100}, {"faster_than": 30}, (1, 11)),
        ({"seconds": pl.when(P1).then(900).otherwise(200)}, {"slower_than": 600}, (1, 11)),
        ({"judgment": pl.when(P1).then(50).otherwise(JUDGMENT)}, {"same_answer": True}, (1, 11)),
    ],
)
def test_a_rule_leaves_out_and_counts(columns, rule, count):
    found = loaded(LONG.with_columns(**columns), exclude=rule)
    assert found.excluded.select("people", "answers").rows() == [count]
    assert len(found.judgments) == len(LONG) - count[1]


def test_one_person_has_one_name_whatever_its_column_is_called(caplog):
    shouted = LONG.with_columns(
        pl.when(pl.col("task") == "V").then(pl.col("participant").str.to_uppercase()).otherwise("participant")
    )
    assert_frame_equal(answers(shouted.rename({"participant": "Subject"})), LONG)
    assert '"Subject" is read as participant' in caplog.text
    loaded(LONG.drop("participant"))
    assert "names no participants" in caplog.text


REPEATED = pl.concat([LONG, LONG.with_columns(JUDGMENT + (pl.col("task") != "I"))]).sort(
    "participant", maintain_order=True
)


@pytest.mark.parametrize(
    "table", [LONG, REPEATED, WIDE, WIDE.drop("participant"), LONG.filter(P1).drop("participant")]
)
def test_rows_pasted_twice_count_once(table):
    whole = loaded(table)
    assert whole.excluded.is_empty()
    for again in (table, table.tail(12)):
        found = loaded(pl.concat([table, again]))
        assert found.judgments["judgment"].to_list() == whole.judgments["judgment"].to_list()
        assert found.excluded["reason"].to_list() == ["pasted twice"]


def test_true_repeats_stay():
    assert not left_out(pl.concat([LONG, LONG]).with_row_index("trial"))
    assert not left_out(pl.concat([LONG.filter(P1).rename({"participant": "agent"})] * 3))


LIKERT = (JUDGMENT * 0.06).round() + 1
STORIES = pl.concat(LONG.with_columns(domain=pl.lit(name)) for name in ("economy", "weather"))
WEATHER = pl.col("domain") == "weather"


def rated(table, where, value):
    return table.with_columns(judgment=pl.when(where).then(value).otherwise(JUDGMENT))


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (rated(LONG, True, LIKERT), {}, "judgments all lie between 2 and 7"),
        (rated(LONG, P1, LIKERT), {}, 'of participant "p1" all lie'),
        (rated(STORIES, WEATHER, LIKERT), {}, 'of domain "weather" all lie'),
        (rated(STORIES, WEATHER & P1, JUDGMENT / 100), {}, '"p1/weather" all lie between 0 and 1'),
        (rated(LONG, pl.col("task") == "V", LIKERT / 7), {}, "row 5: judgment .* lies below 1"),
        (rated(LONG, pl.int_range(66) == 8, 0.7), {}, 'row 9: judgment "0.7" lies below 1'),
        (LONG.with_columns(world=None), {"factors": "world"}, "declared as a factor, is blank"),
        (LONG, {"scale": 7}, "both ends"),
        (WIDE, {"scale": "1-7"}, "row 1, column I: judgment .* Give 1 to 7"),
        (
            LONG.with_columns(pl.when(pl.int_range(66) != 3).then("participant")),
            {},
            r"row 4: participant \(blank\)",
        ),
        (LONG, {"columns": {"rating": "judgment"}}, "OURS: YOURS"),
        (LONG, {"columns": {"judgment": "ratng"}}, 'no column "ratng", which `columns` names'),
        (LONG, {"exclude": {"checks": {"task": "none"}}}, "no answer is left"),
        (LONG, {"exclude": {"faster_than": 5}}, 'no column "seconds"'),
        (LONG, {"tables": {"other.csv": {"scale": 1}}}, 'no table is called "other.csv"'),
        (LONG.rename({"participant": "model"}), {}, 'is "model" the agent'),
        (WIDE.with_columns(pl.col("participant").replace("p6", "Mean")), {}, "row 6: .* a summary"),
        (WIDE.rename({task: str(at) for at, task in enumerate(TASK_NAMES)}), {}, "count from 0"),
        (WIDE.rename({"I": "q_a_0123456789ab"}), {}, "no item that is known"),
    ],
)
def test_a_doubtful_table_is_refused(table, settings, message):
    with pytest.raises(causalrun.InputError, match=message):
        loaded(table, **settings)


def test_each_table_has_its_own_scale(tmp_path):
    paths = tmp_path / "likert.csv", tmp_path / "slider.csv"
    rated(LONG, True, LIKERT).write_csv(paths[0])
    LONG.write_csv(paths[1])
    found = loaded(*paths, tables={"likert.csv": {"scale": [1, 7]}}).judgments["judgment"]
    assert found.to_list() == pytest.approx(
        [*LONG.select((LIKERT - 1) * 100 / 6).to_series(), *LONG["judgment"]]
    )
    with pytest.raises(causalrun.InputError, match=r"likert\.csv: judgments all lie"):
        loaded(*paths, scale=100)


def test_a_jspsych_button_is_not_taken_for_its_place(tmp_path):
    with pytest.raises(causalrun.InputError, match="counted from 0"):
        loaded(jspsych(tmp_path / "a.csv", screens("p1", "html-button-response")))
    story = {"trial_type": "html-button-response", "trial_index": 20, "task": "I", "response": 0}
    path = jspsych(tmp_path / "b.csv", [*screens("p1"), screens("p1")[0] | story])
    with pytest.raises(causalrun.InputError, match="several kinds of screen"):
        loaded(path)
    assert len(answers(path, exclude={"unless": {"trial_type": "html-slider-response"}})) == 11
