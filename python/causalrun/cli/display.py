"""Progress: a live table in a terminal, and plain lines in a log."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta

from rich.live import Live
from rich.progress import Progress, SpinnerColumn, TaskProgressColumn, TextColumn
from rich.progress_bar import ProgressBar
from rich.table import Column, Table

from causalrun.cli.terminal import console
from causalrun.core.labels import printable, shown_cost, shown_name
from causalrun.run.dispatch.work import Work
from causalrun.run.observer import Observer

LOG_SECONDS = 30
_RATE_SECONDS = 15


class _Gauge:
    """One agent's figures, with its rate over the last few seconds."""

    def __init__(self, work: Work) -> None:
        self.work = work
        self.name = printable(shown_name(work.agent.name, simulated=work.agent.simulated))
        self._marks = deque([(time.monotonic(), work.done)])

    def mark(self) -> None:
        now = time.monotonic()
        if self.work.done != self._marks[-1][1]:
            self._marks.append((now, self.work.done))
        while len(self._marks) > 10 and now - self._marks[0][0] > _RATE_SECONDS:
            self._marks.popleft()

    def figures(self) -> dict[str, str]:
        work, (since, done_then) = self.work, self._marks[0]
        until = time.monotonic() if work.left and not work.stop else self._marks[-1][0]
        rate = (work.done - done_then) / max(until - since, 1e-3)
        left = str(timedelta(seconds=round(work.left / rate))) if rate else "?"
        cost = work.totals.known_cost if work.tariff or work.totals.cost else None
        return {
            "done": f"{work.done:,}/{work.total:,}",
            "calls/s": f"{rate:,.0f}" if rate >= 100 else f"{rate:.1f}",
            "errors": f"{work.errors.total():,}",
            "retries": f"{work.retries + work.throttles:,}",
            "tokens": _short(work.totals.input_tokens + work.totals.output_tokens),
            "cost": shown_cost(cost, simulated=work.agent.simulated),
            "left": "done" if not work.left else "stopped" if work.stop else left,
        }


class Display(Observer):
    def __init__(self) -> None:
        self._out = console(stderr=True)
        self._live = self._out.is_interactive

    def note(self, message: str) -> None:
        with suppress(OSError):  # A closed pipe or a full log is no reason to stop.
            self._out.print(printable(message), soft_wrap=True)

    @contextmanager
    def sending(self, works: Sequence[Work]) -> Iterator[Callable[[], None]]:
        gauges = [_Gauge(work) for work in works]
        live = Live(console=self._out, auto_refresh=False)
        unexplained, logged = list(gauges), time.monotonic()

        def tick() -> None:
            nonlocal logged
            for gauge in gauges:
                gauge.mark()
            for gauge in [gauge for gauge in unexplained if gauge.work.stop]:
                unexplained.remove(gauge)
                if (stop := gauge.work.stop) and stop.remedy and gauge.work.left:
                    self.note(f"{gauge.name} stopped: {stop}")
            if self._live:
                live.update(self._table(gauges, self._out.height - 3), refresh=True)
            elif time.monotonic() - logged > LOG_SECONDS:
                logged = time.monotonic()
                self._log([gauge for gauge in gauges if gauge.work.left and not gauge.work.stop])

        if self._live:
            live.start()
        try:
            yield tick
        finally:
            with suppress(OSError):
                tick()
                live.update(self._table(gauges, len(gauges)))
                live.stop()
            if not self._live:
                self._log(gauges)
            for gauge in gauges:
                self._explain(gauge)

    @contextmanager
    def stage(self, name: str) -> Iterator[Callable[[int, int], None]]:
        if not self._live:
            logged = time.monotonic()

            def log(done: int, total: int) -> None:
                nonlocal logged
                if time.monotonic() - logged > LOG_SECONDS / 6:
                    logged = time.monotonic()
                    self.note(f"{name}: {done / total:.0%}")

            yield log
            return
        columns = SpinnerColumn(), TextColumn(name), TaskProgressColumn()
        with Progress(*columns, console=self._out, transient=True, refresh_per_second=5) as progress:
            task = progress.add_task(name, total=None)
            yield lambda done, total: progress.update(task, completed=done, total=total)

    def _table(self, gauges: list[_Gauge], rows: int) -> Table:
        if len(gauges) > rows:
            gauges = sorted(gauges, key=lambda gauge: bool(gauge.work.stop or not gauge.work.left))
        figures = [gauge.figures() for gauge in gauges[: max(rows, 1)]]
        # The bar is the first thing to go in a narrow terminal.
        room = self._out.width - max(len(gauge.name) for gauge in gauges) - 1
        room -= sum(max(len(key), *(len(row[key]) for row in figures)) + 1 for key in figures[0])
        columns = [Column(key, justify="right", no_wrap=True) for key in figures[0]]
        table = Table(Column("agent"), "", *columns, box=None, pad_edge=False, padding=(0, 1, 0, 0))
        for gauge, row in zip(gauges, figures, strict=False):
            bar = ProgressBar(gauge.work.total, gauge.work.done, min(room, 30)) if room >= 5 else ""
            table.add_row(gauge.name, bar, *row.values())
        if len(gauges) > len(figures):
            table.caption = f"and {len(gauges) - len(figures)} more agents"
        return table

    def _log(self, gauges: list[_Gauge]) -> None:
        for gauge in gauges:
            self.note(
                f"{gauge.name}: " + ", ".join(f"{key} {value}" for key, value in gauge.figures().items())
            )

    def _explain(self, gauge: _Gauge) -> None:
        work = gauge.work
        for message, count in work.errors.most_common(3):
            if not work.stop or message not in work.stop.cause:
                self.note(f"{gauge.name}: {count:,} failed with: {message}")
        if work.shortened:
            self.note(
                f"{gauge.name}: {work.shortened:,} replies count far fewer input tokens than their prompts "
                "hold. The server may be cutting prompts short: check its context size."
            )


def _short(count: int) -> str:
    return f"{count / 1e6:,.1f}M" if count >= 1e6 else f"{count / 1e3:.0f}k" if count >= 1e4 else f"{count:,}"
