import asyncio

import pytest

from causalrun.providers.http.deadlines import Deadlines
from tests.run.dispatch.virtual_time import run_virtually


def test_each_call_has_its_own_time():
    async def main():
        deadlines, clock = Deadlines(10, "one"), asyncio.get_running_loop().time

        async def worker(delay, *lengths):
            await asyncio.sleep(delay)
            taken = []
            for length in lengths:
                start = clock()
                try:
                    with deadlines:
                        await asyncio.sleep(length)
                except TimeoutError:
                    taken.append(clock() - start)
            return taken

        return await asyncio.gather(worker(0, 9, 9, 9), worker(3, 11, 9, 500), worker(100, 11))

    assert run_virtually(main()) == [[], pytest.approx([10, 10], abs=0.01), pytest.approx([10], abs=0.01)]


def test_a_cancelled_call_is_not_taken_for_a_late_one():
    async def main():
        async def call():
            with Deadlines(10, "two"):
                await asyncio.sleep(100)

        task = asyncio.create_task(call())
        await asyncio.sleep(1)
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    assert run_virtually(main())
