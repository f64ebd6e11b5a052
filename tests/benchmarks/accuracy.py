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
from eval_simulator import Eval
from simulator import BREAKS, VARIANTS, Simulation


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
                same.append(history.gate(current=current, variant=variant).exit_code != 0)
                better = [base for base in rates if rates[base] - rate >= 0.1]
                worse += [history.gate(current=current, base_variant=base).exit_code == 1 for base in better]
    print(f"{sum(same)} of {len(same)} unchanged runs blocked; {sum(worse)} of {len(worse)} worse agents' runs caught")


def judge_scores(seeds):
    """Gate synthetic evals of several shapes after ten runs, and seek shifts in them after twenty."""
    shapes = [
        {"kind": "judged", "feedback": True},
        {"kind": "binary", "tasks": 40, "trials": 1},
        {"kind": "steady"},
        {"kind": "steady", "shared_noise": 0.03},
    ]
    for shape in shapes:
        counts = Counter()
        harm = {"pass_drop": 0.2} if shape["kind"] == "binary" else {"score_drop": 0.15}
        for seed in range(*seeds):
            with tempfile.TemporaryDirectory() as scratch:
                history, suite = ci.open(Path(scratch, "history.duckdb"), repo=scratch), Eval(seed, **shape)
                history.ingest(suite.runs(range(10)))
                counts["unchanged"] += 4
                counts["unchanged blocked"] += sum(not history.gate(current=suite.change()) for _ in range(4))
                counts["worse caught"] += not history.gate(current=suite.change(**harm))
                counts["tokens caught"] += not history.gate(
                    current=suite.change(token_growth=0.5), max_token_growth=0.2
                )
                history.ingest(suite.runs(range(10, 20)))
                counts["false shifts"] += history.regressions(all=True)["measure"].count()
                history.ingest(suite.runs(range(20, 25), **harm))
                found = history.regressions().filter(pl.col("name").is_null(), measure="score")
                counts["shifts laid to the exact run"] += found["first_bad_run"].to_list() == ["run-20"]
        print(shape, dict(counts))


def replay(folder, warm_up=200):
    """Count the verdicts of `backtest` by each build's labelled kind."""
    kinds = pl.read_csv(folder / "builds.csv", infer_schema=False)
    with tempfile.TemporaryDirectory() as scratch:
        history = ci.open(Path(scratch, "history.duckdb"), repo=scratch)
        history.ingest(folder / "results.parquet")
        verdicts = history.backtest(limit=len(kinds) - warm_up).join(kinds, on="run")
    print(*verdicts.group_by("kind", "outcome").len().sort("kind", "outcome").rows(), sep="\n")


def judge_runs(seeds, gates, plain):
    """Put builds through `run --retries 2 --gate`, with a runner that plays back the simulation's attempts."""
    builds, blocked, repeated = Counter(), Counter(), Counter()
    for seed in range(*seeds):
        with tempfile.TemporaryDirectory() as scratch:
            simulation = Simulation(seed, retries=2, plain=plain)
            history = simulation.load(ci.open(Path(scratch, "history.duckdb"), repo=scratch), Path(scratch))
            for number in range(gates):
                kinds = [None, None, "steady" if plain else list(BREAKS)[(number + seed) % len(BREAKS)]]
                for breaking in kinds:
                    ran = simulation.played(history, Path(scratch), breaking, VARIANTS[number % 2])
                    builds[breaking] += 1
                    blocked[breaking] += not ran
                    repeated.update(tests=len(ran.results), again=ran.results["attempts"].sum() - len(ran.results))
    for breaking in (kind for kind in (None, *BREAKS) if builds[kind]):
        print(f"run: {blocked[breaking]} of {builds[breaking]} blocked: {BREAKS.get(breaking, 'clean builds')}")
    print(f"retries add {repeated['again'] / repeated['tests']:.2%} to the tests run")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(4000, 4040), metavar=("FIRST", "AFTER_LAST"))
    parser.add_argument("--gates", type=int, default=25, help="clean and broken runs to judge for each seed")
    parser.add_argument("--commits", type=int, default=240)
    parser.add_argument("--retries", type=int, default=0)
    parser.add_argument("--plain", action="store_true", help="no messages, shared fixtures or reverts")
    parser.add_argument("--variants", type=int, choices=(1, 2), default=2, help="how many each judged build runs")
    parser.add_argument("--builds", help="replay this folder's results.parquet, against the kinds in its builds.csv")
    parser.add_argument("--evals", help="judge this CSV of repeated evals instead")
    parser.add_argument("--scores", action="store_true", help="judge synthetic evals instead")
    parser.add_argument("--run", action="store_true", help="judge builds through `run --retries 2 --gate` instead")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    if arguments.run:
        judge_runs(arguments.seeds, arguments.gates, arguments.plain)
        return
    if arguments.evals:
        judge_evals(arguments.evals)
        return
    if arguments.scores:
        judge_scores(arguments.seeds)
        return
    if arguments.builds:
        replay(Path(arguments.builds))
        return
    flaky, broken, slow, builds, blocked = (Counter() for _ in range(5))
    for seed in range(*arguments.seeds):
        with tempfile.TemporaryDirectory() as scratch:
            simulation = Simulation(seed, arguments.commits, retries=arguments.retries, plain=arguments.plain)
            history = simulation.load(ci.open(Path(scratch, "history.duckdb"), repo=scratch), Path(scratch))
            flaky += simulation.score_flaky(history.flaky())
            broken += simulation.score_regressions(history.regressions(all=True))
            slow += simulation.score_slowdowns(history.slowdowns())
            for number in range(arguments.gates):
                variants = VARIANTS if arguments.variants == 2 else (VARIANTS[number % 2],)
                only = {"variant": variants[0]} if len(variants) == 1 else {}
                for breaking in (None, "steady" if arguments.plain else list(BREAKS)[(number + seed) % len(BREAKS)]):
                    builds[breaking] += 1
                    blocked[breaking] += (
                        history.gate(current=simulation.pull_request(breaking, variants), **only).exit_code != 0
                    )

    print(f"flaky now: F1 {2 * flaky['hit'] / (flaky['hit'] + flaky.total()):.3f}  {dict(flaky)}")
    for name, score, right in (("regressions", broken, "exact"), ("slowdowns", slow, "placed")):
        shares = score[right] / score["planted"], score["false"] / score["reported"]
        print(f"{name}: {shares[0]:.1%} {right}, {shares[1]:.1%} false  {dict(score)}")
    for breaking in (kind for kind in (None, *BREAKS) if builds[kind]):
        print(f"gate: {blocked[breaking]} of {builds[breaking]} blocked: {BREAKS.get(breaking, 'clean builds')}")


if __name__ == "__main__":
    main()
