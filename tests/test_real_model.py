"""A slice of the collider study against a real model, behind a server that is not ours.

transformers serve HuggingFaceTB/SmolLM2-135M-Instruct --host 127.0.0.1 --device cpu
CAUSALRUN_MODEL_URL=http://127.0.0.1:8000/v1 pytest tests/test_real_model.py
"""

import os
import re

import pytest

from tests.runs import statuses

URL = os.environ.get("CAUSALRUN_MODEL_URL")
MODEL = os.environ.get("CAUSALRUN_MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")


@pytest.mark.skipif(not URL, reason="set CAUSALRUN_MODEL_URL to a running server")
@pytest.mark.timeout(1800)
def test_every_reply_gets_a_status_and_the_scale_is_never_an_answer(runs):
    agent = {
        "provider": "openai-compatible",
        "base_url": URL,
        "model": MODEL,
        "max_tokens": 60,
        "concurrency": 1,
    }
    runs.configure(agent | {"temperature": 0}, stories=["economy", "weather"], polarities=["ppp"])
    results = runs.batch(analysis=True)
    print(statuses(results))

    assert results.complete and results.report.exists()
    assert statuses(results).keys() <= {"answered", "unparsed", "truncated"}
    assert results.judgments["input_tokens"].min() > 100
    judged = dict(results.judgments.select("item", "judgment").iter_rows())
    for record in runs.records():
        print(record["outcome"], judged[record["item"]], repr(record["text"]))
        if set(re.findall(r"\d+", record["text"])) == {"0", "100"}:
            assert judged[record["item"]] is None
    assert len(runs.batch().judgments) == len(runs.records()) == 40
