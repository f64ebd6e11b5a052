"""Score the analysis and the gate on simulated histories: python tests/benchmarks/accuracy.py --seeds 100 110"""

import argparse
import logging
import sys
import tempfile
from collections import Counter
from pathlib import Path

import polars as pl

import ciintel_analytics as ci

sys.path.insert(0, str(Path(__file__).parents[1]))
from simulator import Simulation


def judge_evals(path):
    """Judge each run of a table of unchanged agents against the other runs of each agent at least as good."""
    table = pl.read_csv(path)
    rates = dict(table.group_by("variant").agg((pl.col("status") == "passed").mean()).rows())
    same, worse = [], []
    for run in sorted(set(table["run"])):
        with tempfile.TemporaryDirectory() as scratch:
            history = ci.open(Path(scratch, "history.duckdb"), repo=scratch)
            history.ingest(table.filter(pl.col("run") != run))
            for variant, rate in rates.items():
                current = table.filter(run=run, variant=variant)
                same.append(history.gate(current=current).exit_code != 0)
                better = [base for base in rates if rates[base] - rate >= 0.1]
                worse += [history.gate(current=current, base_variant=base).exit_code == 1 for base in better]
    print(f"{sum(same)} of {len(same)} unchanged runs blocked; {sum(worse)} of {len(worse)} worse agents' runs caught")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(4000, 4040), metavar=("FIRST", "AFTER_LAST"))
    parser.add_argument("--gates", type=int, default=25, help="clean and broken runs to judge for each seed")
    parser.add_argument("--commits", type=int, default=240)
    parser.add_argument("--retries", type=int, default=0)
    parser.add_argument("--evals", help="judge this CSV of repeated evals instead")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    if arguments.evals:
        judge_evals(arguments.evals)
        return
    flaky, broken, slow, gate = Counter(), Counter(), Counter(), Counter()
    for seed in range(*arguments.seeds):
        with tempfile.TemporaryDirectory() as scratch:
            simulation = Simulation(seed, arguments.commits, retries=arguments.retries)
            history = simulation.load(ci.open(Path(scratch, "history.duckdb"), repo=scratch), Path(scratch))
            flaky += simulation.score_flaky(history.flaky())
            broken += simulation.score_regressions(history.regressions(all=True))
            slow += simulation.score_slowdowns(history.slowdowns())
            for _ in range(arguments.gates):
                gate["runs"] += 1
                gate["false alarms"] += history.gate(current=simulation.pull_request(False)).exit_code != 0
                gate["caught"] += history.gate(current=simulation.pull_request(True)).exit_code == 1

    print(f"flaky now: F1 {2 * flaky['hit'] / (flaky['hit'] + flaky.total()):.3f}  {dict(flaky)}")
    for name, score, right in (("regressions", broken, "exact"), ("slowdowns", slow, "placed")):
        shares = score[right] / score["planted"], score["false"] / score["reported"]
        print(f"{name}: {shares[0]:.1%} {right}, {shares[1]:.1%} false  {dict(score)}")
    if gate:
        shares = gate["false alarms"] / gate["runs"], gate["caught"] / gate["runs"]
        print(f"gate: {shares[0]:.1%} of clean runs blocked, {shares[1]:.1%} of broken runs caught  {dict(gate)}")


if __name__ == "__main__":
    main()
