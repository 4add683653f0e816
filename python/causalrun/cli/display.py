"""Progress: a live table in a terminal, and plain lines in a log."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta

from rich.live import Live
from rich.progress import Progress, SpinnerColumn, TaskProgressColumn, TextColumn
from rich.progress_bar import ProgressBar
from rich.table import Column, Table

from causalrun.cli.terminal import console
from causalrun.core.labels import printable, shown_cost, shown_name
from causalrun.run.dispatch.stops import OVER_BUDGET, Stop, refusal_note
from causalrun.run.dispatch.tally import Tally
from causalrun.run.observer import Observer

LOG_SECONDS = 30
_RATE_SECONDS = 15


class _Gauge:
    """One agent's figures, with its rate over the last few seconds."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.name = printable(shown_name(tally.agent.name, simulated=tally.agent.simulated))
        self.over = False
        self._explained: Stop | None = None
        self._marks = deque([tally.began])

    @property
    def active(self) -> bool:
        return bool(self.tally.left) and not self._stop and not self.over

    @property
    def _stop(self) -> Stop | None:
        # Batch jobs hold the budget only until they end.
        stop = self.tally.stop
        return None if stop is OVER_BUDGET and self.tally.agent.batch and not self.over else stop

    def news(self) -> str | None:
        """Why the agent has stopped, once."""
        stop = self._stop
        if not stop or stop == self._explained or not stop.remedy or not (self.tally.left or self.over):
            return None
        self._explained = stop
        return f"{self.name}: {stop}" if stop.reason in ("jobs", "errors") else f"{self.name} stopped: {stop}"

    def mark(self) -> None:
        now = time.monotonic()
        if self.tally.done != self._marks[-1][1]:
            self._marks.append((now, self.tally.done))
        while len(self._marks) > 10 and now - self._marks[0][0] > _RATE_SECONDS:
            self._marks.popleft()

    def figures(self) -> dict[str, str]:
        tally, (since, done_then) = self.tally, self._marks[0]
        until = time.monotonic() if self.active else self._marks[-1][0]
        rate = (tally.done - done_then) / max(until - since, 1e-3)
        cost = tally.totals.known_cost if tally.backlog.tariff or tally.totals.cost else None
        return {
            "done": f"{tally.done:,}/{tally.total:,}",
            "calls/s": f"{rate:,.0f}" if rate >= 100 else f"{rate:.1f}",
            "errors": f"{tally.errors.total():,}",
            "retries": f"{tally.retries:,}",
            "tokens": _short(tally.totals.input_tokens + tally.totals.output_tokens),
            "cost": shown_cost(cost, simulated=tally.agent.simulated),
            "left": self._time_left(rate),
        }

    def _time_left(self, rate: float) -> str:
        tally = self.tally
        if not tally.left:
            return "done"
        if (self.active and tally.agent.batch) or (tally.stop and tally.stop.reason == "jobs"):
            return "in jobs"
        if not self.active:
            return "stopped"
        return str(timedelta(seconds=round(tally.left / rate))) if rate else "?"


class _Notes(logging.Handler):
    """Holds the dispatcher's messages for the next tick, so that a blocked terminal holds up no call."""

    def __init__(self) -> None:
        super().__init__()
        self.waiting: deque[str] = deque()

    def emit(self, record: logging.LogRecord) -> None:
        self.waiting.append(record.getMessage())

    @contextmanager
    def listening(self) -> Iterator[None]:
        logger = logging.getLogger("causalrun.run")
        level = logger.level
        logger.setLevel(min(logger.getEffectiveLevel(), logging.INFO))
        logger.addHandler(self)
        try:
            yield
        finally:
            logger.removeHandler(self)
            logger.setLevel(level)


class Display(Observer):
    def __init__(self) -> None:
        self._out = console(stderr=True)
        self._live = self._out.is_interactive

    def note(self, message: str) -> None:
        with suppress(OSError):  # A closed pipe or a full log is no reason to stop.
            self._out.print(printable(message), soft_wrap=True)

    @contextmanager
    def sending(self, tallies: Mapping[str, Tally]) -> Iterator[Callable[[], None]]:
        gauges: list[_Gauge] = []
        live, notes, logged = Live(console=self._out, auto_refresh=False), _Notes(), time.monotonic()

        def tick() -> None:
            nonlocal logged
            gauges.extend(map(_Gauge, list(tallies.values())[len(gauges) :]))
            while notes.waiting:
                self.note(notes.waiting.popleft())
            for gauge in gauges:
                gauge.mark()
                if news := gauge.news():
                    self.note(news)
            if self._live and gauges:
                live.start()
                live.update(self._table(gauges, self._out.height - 3), refresh=True)
            elif time.monotonic() - logged > LOG_SECONDS:
                logged = time.monotonic()
                self._log([gauge for gauge in gauges if gauge.active and not gauge.tally.agent.batch])

        try:
            with notes.listening():
                yield tick
        finally:
            with suppress(OSError):
                tick()
                for gauge in gauges:
                    gauge.over = True
                tick()
                if live.is_started:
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
            gauges = sorted(gauges, key=lambda gauge: not gauge.active)
        figures = [gauge.figures() for gauge in gauges[: max(rows, 1)]]
        # The bar is the first thing to go in a narrow terminal. An echoed ^C must not wrap the last line.
        room = self._out.width - max(len(gauge.name) for gauge in gauges) - 4
        room -= sum(max(len(key), *(len(row[key]) for row in figures)) + 1 for key in figures[0])
        columns = [Column(key, justify="right", no_wrap=True) for key in figures[0]]
        table = Table(Column("agent"), "", *columns, box=None, pad_edge=False, padding=(0, 1, 0, 0))
        for gauge, row in zip(gauges, figures, strict=False):
            bar = ProgressBar(gauge.tally.total, gauge.tally.done, min(room, 30)) if room >= 5 else ""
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
        tally = gauge.tally
        for message, count in tally.errors.most_common(3):
            if not tally.stop or message not in tally.stop.cause:
                self.note(f"{gauge.name}: {count:,} failed with: {message}")
        for category, count in tally.refusals.most_common(3):
            self.note(f"{gauge.name}: {refusal_note(category, count)}")
        if tally.unconfirmed and tally.backlog.tariff:
            self.note(
                f"{gauge.name}: {tally.unconfirmed:,} attempts brought no reply but may have been billed. "
                "`causalrun status` counts their worst case as held."
            )


def _short(count: int) -> str:
    return f"{count / 1e6:,.1f}M" if count >= 1e6 else f"{count / 1e3:.0f}k" if count >= 1e4 else f"{count:,}"
