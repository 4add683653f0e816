"""Plays seeded schedules of faults, kills and config edits: `python benches/faults.py [COUNT [FIRST]]`."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from measure import print_table

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.run.dispatch.simulation import play


def main(count=500, first=0):
    met, broken = Counter(), 0
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as folder:
            try:
                met.update(name for name, times in play(seed, Path(folder)).items() if times)
            except (Exception, BaseExceptionGroup) as error:
                broken += 1
                print(f"seed {seed}: {error!r}"[:300], flush=True)
    print_table(["met", "schedules"], sorted(met.items()))
    print(f"\n{count - broken} of {count} schedules kept every promise.")
    sys.exit(bool(broken))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
