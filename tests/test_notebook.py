import asyncio

import pytest

import causalrun

CONFIG = {"study": "chains", "lengths": [3, 4]}


def slow_agent(asked):
    async def slow(messages):
        asked.append(messages)
        await asyncio.sleep(0.05)
        return "Yes."

    return {"agents": [{"provider": slow, "model": "<b>any</b>", "concurrency": 4}]}


def test_the_loop_goes_on_during_a_run_whose_results_show_as_text(tmp_path):
    asked = []

    async def main():
        run = asyncio.create_task(causalrun.abatch(CONFIG | slow_agent(asked), out=tmp_path, quiet=True))
        seen = set()
        while not run.done():
            seen.add(len(asked))
            await asyncio.sleep(0.01)
        return await run, seen

    results, seen = asyncio.run(main())
    assert results.complete and seen - {0, 48}
    page = results._repr_html_()
    assert "<td>&lt;b&gt;any&lt;/b&gt;</td>" in page and "<b>" not in page and "0.50" in page


def test_cancelling_keeps_every_reply_that_was_asked_for(tmp_path):
    asked = []
    config = CONFIG | {"repeats": 4} | slow_agent(asked)

    async def main():
        run = asyncio.create_task(causalrun.abatch(config, out=tmp_path, analysis=False, quiet=True))
        while len(asked) < 8:
            await asyncio.sleep(0.005)
        run.cancel()
        with pytest.raises(asyncio.CancelledError):
            await run

    asyncio.run(main())
    found = causalrun.status(tmp_path)
    assert found.left == 192 - len(asked) > 0 and not found.running


def test_bad_input_is_raised_to_the_caller(tmp_path):
    with pytest.raises(causalrun.InputError, match="agents"):
        asyncio.run(causalrun.abatch(CONFIG, out=tmp_path))
