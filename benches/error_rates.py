"""How often each test errs and each interval holds, on simulated agents. Exits with 1 if one falls short.

python benches/error_rates.py [AGENTS] [CHECK ...]
"""

import sys
from collections import defaultdict
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from measure import print_table

from tests.error_rates import ratings, scores
from tests.error_rates.agents import ALARM, COVERAGE, POWER, SCENARIOS

MOST_ALARMS, LEAST_COVERAGE = 7, 93


def main(agents="1000", *names):
    tables, short = {kind: defaultdict(dict) for kind in (ALARM, COVERAGE, POWER)}, 0
    for check in [*ratings.CHECKS, *scores.CHECKS]:
        for scenario in SCENARIOS if check.__name__ in names or not names else ():
            print(f"{check.__name__}: {scenario.name}", file=sys.stderr, flush=True)
            for kind, name, hits, cases in check(scenario, int(agents)):
                share = 100 * hits / cases
                fails = {ALARM: share >= MOST_ALARMS, COVERAGE: share < LEAST_COVERAGE}.get(kind, False)
                tables[kind][name][scenario] = f"**{share:.1f}**" if fails else f"{share:.1f}"
                short += fails
    for kind, rows in tables.items():
        print()
        cells = ([name, *(row.get(scenario, "–") for scenario in SCENARIOS)] for name, row in rows.items())
        print_table([f"{kind}, in %", *(scenario.name for scenario in SCENARIOS)], cells)
    return bool(short)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
