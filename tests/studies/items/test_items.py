"""A user's own table of questions, from the config to the scores."""

import csv
from pathlib import Path

import polars as pl
import pytest

import causalrun
from causalrun import InputError

QUIZ = [
    {"id": f"q{n}", "topic": "even" if n % 2 == 0 else "odd", "story": f"s{n // 4}", "level": n % 3}
    | {"question": f"Is {n} even?", "answer": "Yes" if n % 2 == 0 else "no", "double": 2 * n}
    | {"a": f"left {n}", "b": f"right {n}", "c": "neither" if n < 12 else "", "key": "AB"[n % 2]}
    for n in range(24)
]
CHOICE = {
    "answer": "choice",
    "options": ["{a}", "{b}", "{c}"],
    "prompt": "{question}\n{options}",
    "gold": "key",
}


@pytest.fixture
def config(tmp_path):
    def write(rows=QUIZ, agents="oracle", **keys):
        with (tmp_path / "quiz.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        usual = {"items": tmp_path / "quiz.csv", "prompt": "{question}", "answer": "yes-no", "gold": "answer"}
        agent = (
            {"provider": agents, "model": "m"}
            if callable(agents)
            else {"provider": "simulated", "model": agents}
        )
        return {"study": "items", **usual, **keys, "agents": [agent]}

    return write


@pytest.fixture
def run(config, tmp_path):
    return lambda **keys: causalrun.batch(config(**keys), out=tmp_path / "run", quiet=True)


def saying(reply):
    async def fixed(messages):
        return reply(messages[-1]["content"]) if callable(reply) else reply

    return fixed


def test_scores_are_split_by_columns_and_the_columns_are_kept(run):
    results = run(agents="first-option", by=["topic"], unit="story")
    assert results.metrics.select("topic", "accuracy", "chance", "majority").rows() == [
        ("even", 1, 0.5, 1),
        ("odd", 0, 0.5, 1),
    ]
    assert results.frames["overall"]["accuracy"].item() == 0.5
    first = results.judgments.filter(item="q1").select("story", "level", "answer", "gold", "judgment")
    assert first.row(0) == ("s0", 1, "no", False, True)


def test_a_moved_run_is_analysed_without_its_table(run, tmp_path):
    results = run(**CHOICE, by=["topic"])
    (tmp_path / "quiz.csv").unlink()
    assert causalrun.analyze(results.folder, quiet=True).metrics.equals(results.metrics)


def test_numbers_get_an_error_and_a_tolerance(run):
    keys = {"answer": "number", "gold": "double", "agents": saying("It is 10.")}
    metrics = run(**keys).metrics
    assert metrics["accuracy"].item() == 1 / 24
    assert metrics["error"].item() == pytest.approx(sum(abs(2 * n - 10) for n in range(24)) / 24)
    assert metrics["error_lo"].item() < metrics["error"].item() < metrics["error_hi"].item()
    assert run(**keys, analysis={"tolerance": 2}).metrics["accuracy"].item() == 3 / 24


def test_a_text_is_found_by_its_pattern_and_compared_without_case(run):
    results = run(answer="text", pattern=r"Topic: (\w+)", gold="topic", agents=saying("Topic: EVEN"))
    assert results.metrics["accuracy"].item() == 0.5
    assert set(results.judgments["judgment"]) == {"EVEN"}


@pytest.mark.parametrize(
    ("answer", "reply", "column", "value"), [("rating", "70", "mean", 70), ("yes-no", "No.", "yes_rate", 0)]
)
def test_without_gold_the_answers_are_summarised(run, answer, reply, column, value):
    metrics = run(answer=answer, gold=None, agents=saying(reply)).metrics
    assert metrics[column].item() == value
    assert "accuracy" not in metrics.columns


def test_options_that_the_prompt_words_itself_are_read_by_their_text(run):
    results = run(answer="choice", options=["even", "odd"], gold="topic", agents=saying("Odd."))
    assert results.metrics.select("accuracy", "chance").row(0) == (0.5, 0.5)
    assert results.frames["answers"].select("judgment", "share").rows() == [("odd", 1)]


def test_rotation_puts_each_option_in_each_place_and_shows_a_bias(config, run):
    prompts = causalrun.prompts(config(**CHOICE, rotate=True)).filter(question_id="q1")
    assert prompts.select("prompt", "gold", "gold_option").rows() == [
        ("Is 1 even?\nA: left 1\nB: right 1\nC: neither", "right 1", "B"),
        ("Is 1 even?\nA: right 1\nB: neither\nC: left 1", "right 1", "A"),
        ("Is 1 even?\nA: neither\nB: left 1\nC: right 1", "right 1", "C"),
    ]
    results = run(**CHOICE, rotate=True, agents=["oracle", "first-option"])
    assert results.metrics["accuracy"].to_list() == pytest.approx([1, 5 / 12])
    assert results.metrics.select("chance", "n_items").row(0) == pytest.approx((5 / 12, 24))
    first = results.frames["positions"].filter(position="A")
    assert dict(first["agent", "bias"].rows()) == pytest.approx({"oracle": 0, "first-option": 7 / 12})


def test_cells_stay_text_and_other_braces_do_too(config):
    rows = [
        {"code": "007", "question": "What of {code}, {world} and\n{options}?", "status": "NA", "answer": "no"}
    ]
    keys = {"prompt": '{Question} {code} {world} {"a": {"b": 1}} {{code}}', "factors": {"world": ["here"]}}
    row = causalrun.prompts(config(rows, **keys)).row(0, named=True)
    assert row["prompt"] == 'What of {code}, {world} and\n{options}? 007 here {"a": {"b": 1}} {code}'
    assert (row["code"], row["item_status"]) == ("007", "NA")


def test_rows_without_ids_keep_their_identity_when_the_table_grows(config):
    def ids(rows):
        kept = [{key: row[key] for key in ("question", "answer")} for row in rows]
        return set(causalrun.prompts(config(kept))["item"])

    assert ids(QUIZ[5:]) < ids(QUIZ[::-1])


@pytest.mark.parametrize("name", ["value", "unit", "accuracy", "level", "item", "note", "cell", "judgment"])
def test_any_column_name_can_split_the_scores(run, name):
    rows = [
        {"id": row["id"], "question": row["question"], "answer": row["answer"], name: row["topic"]}
        for row in QUIZ
    ]
    results = run(rows=rows, by=name, factors={"w": ["x", "y"]}, system="{w}")
    assert results.metrics["accuracy"].to_list() == [1] * 4


def changed(row, **cells):
    return [entry | cells if number == row else entry for number, entry in enumerate(QUIZ)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"prompt": "{qestion}"}, r'\{qestion\} is neither a column .* Did you mean "question"'),
        ({"prompt": "Is it?"}, "holds no column"),
        ({"system": "About {topic}."}, "Only `prompt` can hold a column"),
        ({"gold": "anser"}, 'no column "anser", which `gold` names. Did you mean "answer"'),
        ({"by": ["rung"]}, 'no column "rung", which `by` names'),
        ({"unit": "tale"}, "which `unit` names"),
        ({"rows": changed(3, answer="maybe")}, 'row 5: answer "maybe"'),
        ({"rows": changed(3, answer="")}, "row 5: answer .blank. is missing"),
        ({"rows": changed(3, question="")}, "row 5: .* no question"),
        ({"rows": changed(3, id="q1")}, "rows 3 and 5: the same id"),
        ({"rows": [{"question": "Same?", "answer": "yes"}] * 2}, "rows 2 and 3: the same question"),
        (CHOICE | {"rows": changed(20, key="C")}, 'row 22: key "C"'),
        (CHOICE | {"rows": changed(2, b="left 2")}, "row 4: .* all different"),
        (CHOICE | {"prompt": "{question}"}, "does not list the options"),
        ({"answer": "choice"}, "needs `options`"),
        ({"answer": "text", "pattern": "("}, "pattern"),
        ({"pattern": "x"}, "is for `answer: text`"),
        ({"rotate": True}, "is for `answer: choice`"),
        ({"answer": "yesno"}, 'Did you mean "yes-no"'),
        ({"analysis": {"tolerance": 1}}, "tolerance"),
        ({"items": Path("absent.csv")}, "absent.csv: no such file"),
        ({"factors": {"topic": ["a", "b"]}, "system": "{topic}"}, 'already have a column "topic"'),
        ({"repeats": 10**6}, "limit of 20,000,000 calls"),
    ],
)
def test_a_mistake_is_named_before_anything_is_sent(config, tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        causalrun.batch(config(**keys), out=tmp_path / "run", quiet=True)
    assert not (tmp_path / "run").exists()


def test_cladder_runs_in_shards_under_a_budget_and_shows_drift(published, tmp_path):
    def sweep(name, knowledge):
        agent = {
            "provider": "simulated",
            "model": "oracle",
            "price": {"input": 1, "output": 1},
            "max_tokens": 5,
        }
        config = {
            "study": "items",
            "items": published / "cladder" / "questions.csv",
            "prompt": "{background}\n\n{given_info} {question}",
            "answer": "yes-no",
            "gold": "answer",
            "by": ["rung"],
            "unit": "story",
            "budget": 1,
            "agents": [agent | {"parameters": {"when": {"rung": {3: {"knowledge": knowledge}}}}}],
        }
        for shard in ("0/2", "1/2"):
            assert causalrun.batch(config, out=tmp_path / name, shard=shard, quiet=True).complete
        return causalrun.analyze(tmp_path / name, quiet=True)

    before, after = sweep("before", 0.9), sweep("after", 0.2)
    assert before.judgments.select(pl.len(), pl.sum("gold"), pl.n_unique("story")).row(0) == (1356, 667, 37)
    assert after.metrics["accuracy"].to_list() == pytest.approx([1, 1, 0.6], abs=0.06)
    drifted = causalrun.compare(before.folder, after.folder).changes.filter("drift")
    assert set(drifted["cell"]) == {"rung 3", "all"}
