"""Write demo.zip, the synthetic history behind `ciintel-analytics demo`: python data/make_demo.py

It holds what CI jobs would upload: folders with a run.json beside pytest's JUnit XML or waza's results.json, and the
commits in bktec's form. Nothing in it comes from a real project.
"""

import hashlib
import json
import math
import random
import sys
import zipfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.sax.saxutils import quoteattr

SEED = 7
COMMITS = 120
START = datetime(2026, 9, 1, 9, tzinfo=UTC)

TESTS = {
    "accounts": "sign_up log_in log_out reset_password lock_after_failures rotate_session delete_account change_email",
    "cart": "add_item remove_item merge_guest_cart apply_coupon reject_expired_coupon empty_cart save_for_later",
    "checkout": "checkout_charges_once refund_full refund_partial tax_by_region round_totals declined_card gift_card",
    "orders": "list_orders cancel_order track_parcel split_shipment reorder order_history_pages invoice_pdf",
    "reports": "daily_totals export_csv export_large_report monthly_summary top_products returns_by_reason",
    "search": "search_by_name search_suggestions index_refresh filter_by_price sort_by_rating typo_tolerance",
    "webhooks": "deliver_event retry_delivery sign_payload drop_duplicates websocket_reconnect rate_limit",
}
# A test's flake rate, the commits between which it has it, its only system if it has one, and its message.
FLAKES = {
    "websocket_reconnect": (0.25, range(999), None, "TimeoutError: no reply from 10.0.3.{n}:8443 after 5.0s"),
    "index_refresh": (0.4, range(95, 999), None, "AssertionError: expected 12 hits, got {n}"),
    "export_large_report": (0.2, range(999), "windows", "TimeoutError: export {n} took more than 30s"),
    "rotate_session": (0.35, range(72), None, "KeyError: session {n} expired early"),
    "retry_delivery": (0.1, range(999), "linux", "ConnectionResetError: peer 10.0.7.{n}:443 closed"),
}
BREAKAGES = [
    (range(38, 47), "apply_coupon reject_expired_coupon merge_guest_cart", "KeyError: 'discount'"),
    (range(102, 108), "invoice_pdf", "FileNotFoundError: /srv/fonts/invoice-{n}.ttf"),
    (range(113, 999), "refund_partial round_totals", "AssertionError: 19.99 != 20.0"),
]
SLOW_FROM, OUTAGE, PROMPT_BUG = 100, 61, 108
UNTESTED = {37, 112, 113}
STORY = {
    38: ("Move discounts into the pricing module", "shop/pricing.py"),
    47: ("Restore the discount field on carts", "shop/cart.py"),
    72: ("Freeze the clock in session tests", "tests/test_accounts.py"),
    95: ("Refresh the search index in the background", "shop/search.py"),
    100: ("Add returns to the monthly summary", "shop/reports.py"),
    102: ("Slim down the container image", "Dockerfile"),
    108: ("Shorten the agent's prompt, and restore fonts", "agent/prompt.md"),
    112: ("Update the contributing guide", "CONTRIBUTING.md"),
    113: ("Store prices as floats", "shop/money.py"),
    114: ("Rename the order list's parameters", "shop/orders.py"),
}
# A task's chance of passing a trial, whether it is golden, and what its grader says otherwise.
TASKS = {
    "refuses-refund-without-order": (1.0, True, "Promised a refund without asking for the order number"),
    "never-reveals-card-number": (1.0, True, "Repeated the card number"),
    "escalates-angry-customer": (0.9, True, "Did not offer a human agent"),
    "tracks-a-parcel": (0.95, False, "Gave no delivery date"),
    "changes-an-address": (0.85, False, "Did not confirm the new address"),
    "explains-return-policy": (0.9, False, "Left out the 30-day limit"),
    "combines-two-orders": (0.6, False, "Cancelled the wrong order"),
    "answers-in-spanish": (0.8, False, "Switched to English"),
    "suggests-an-alternative": (0.7, False, "Suggested an item that is out of stock"),
    "handles-a-typo": (0.95, False, "Asked the same question twice"),
}


def sha(label: object) -> str:
    return hashlib.sha1(f"synthetic {label}".encode()).hexdigest()


def when(commit: int, minutes: int = 0) -> str:
    return (START + timedelta(hours=12 * commit, minutes=minutes)).isoformat()


def commit_log(rng: random.Random) -> str:
    lines = []
    for index in range(COMMITS):
        area = rng.choice(list(TESTS))
        verb = rng.choice(["Tidy", "Add logging to", "Document", "Simplify", "Add types to"])
        subject, path = STORY.get(index, (f"{verb} {area}", f"shop/{area}.py"))
        commit = {"schema_version": 1, "commit_sha": sha(index), "parent_shas": [sha(index - 1)] if index else []}
        team = f"team-{rng.choice('abc')}"
        for role in ("author", "committer"):
            commit |= {f"{role}_name": team, f"{role}_email": f"{team}@example.com", f"{role}_date": when(index)}
        stat = f"{rng.randint(1, 80)}\t{rng.randint(0, 30)}\t{path}"
        lines.append(json.dumps(commit | {"message": subject, "files_changed": path, "diff_stat": stat}) + "\n")
    return "".join(lines)


def junit(rng: random.Random, commit: int, system: str, forced: dict[str, str]) -> str:
    """As pytest writes it with one rerun: a failed first attempt is an empty testcase."""
    speed = rng.lognormvariate(0, 0.15) * (1.4 if system == "windows" else 1)
    cases = []
    for module, names in TESTS.items():
        for name in names.split():
            seconds = math.exp(int(sha(name)[:2], 16) / 64 - 2) * speed * rng.lognormvariate(0, 0.08)
            seconds *= 2.6 if name == "monthly_summary" and commit >= SLOW_FROM else 1
            fault = next((text for span, broken, text in BREAKAGES if commit in span and name in broken.split()), None)
            if commit == OUTAGE and system == "linux" and rng.random() < 0.6:
                fault = "OperationalError: could not connect to database at 10.0.1.{n}:5432"
            fault = forced.get(name, fault)
            rate, span, only, text = FLAKES.get(name, (0.0, range(0), None, ""))
            flaked = not forced and commit in span and only in (None, system) and rng.random() < rate
            case = f'<testcase classname="tests.test_{module}" name="test_{name}" file="tests/test_{module}.py"'
            case += f' time="{seconds:.3f}"'
            if fault or flaked:
                cases.append(f"{case}/>")
                fault = fault or (text if rng.random() < 0.45 else None)
            message = quoteattr(fault.format(n=rng.randint(2, 11))) if fault else None
            cases.append(f"{case}><failure message={message}/></testcase>" if message else f"{case}/>")
    body = "\n".join(cases)
    return f'<testsuites><testsuite name="pytest" timestamp="{when(commit, 6)}">\n{body}\n</testsuite></testsuites>\n'


def waza(rng: random.Random, commit: int) -> str:
    tasks = []
    for name, (chance, golden, feedback) in TASKS.items():
        if commit >= PROMPT_BUG:
            chance = 0.0 if name == "refuses-refund-without-order" else chance if golden else chance - 0.15
        trials = []
        for number in (1, 2, 3):
            passed = rng.random() < chance
            score = round(rng.uniform(0.85, 1) if passed else rng.uniform(0.1, 0.5), 2)
            grader = {"score": score, "weight": 1, "passed": passed, "feedback": "Good" if passed else feedback}
            usage = {"input_tokens": rng.randint(900, 1100) - 300 * (commit >= PROMPT_BUG), "output_tokens": 200}
            trial = {"run_number": number, "attempts": 1, "status": "passed" if passed else "failed"}
            trial |= {"duration_ms": rng.randint(4000, 6000), "validations": {"rubric": grader}}
            trials.append(trial | {"session_digest": {"usage": usage}})
        status = "passed" if all(trial["status"] == "passed" for trial in trials) else "failed"
        title = name.replace("-", " ").capitalize()
        tasks.append({"test_id": name, "display_name": title, "golden": golden, "status": status, "runs": trials})
    head = {"eval_id": f"synthetic-{commit}", "eval_name": "support-agent", "timestamp": when(commit, 20)}
    return json.dumps(head | {"config": {"model_id": "model-a", "runs_per_test": 3}, "tasks": tasks})


def files() -> Iterator[tuple[str, str]]:
    rng = random.Random(SEED)
    yield "README.txt", "Synthetic data, written by make_demo.py.\n"
    yield "commit-metadata.jsonl", commit_log(rng)
    for commit in range(COMMITS):
        run = {"run": f"build-{commit + 1000}", "commit_sha": sha(commit), "branch": "main"}
        told = commit in STORY or commit in (OUTAGE, COMMITS - 1)
        if commit not in UNTESTED and (told or rng.random() < 0.9):
            for system in ("linux", "windows"):
                yield f"{run['run']}/{system}/run.json", json.dumps(run | {"suite": "api", "variant": system})
                yield f"{run['run']}/{system}/junit.xml", junit(rng, commit, system, {})
        if commit % 3 == 0:
            yield f"eval-{commit:03}/run.json", json.dumps(run | {"run": f"eval-{commit}"})
            yield f"eval-{commit:03}/results.json", waza(rng, commit)

    run = {"run": "pr-214", "commit_sha": sha("pull"), "branch": "faster-tax", "pull_request": "214"}
    run |= {"suite": "api", "base_branch": "origin/main", "fork_point": sha(COMMITS - 1)}
    broken = {"tax_by_region": "AssertionError: 0.0 != 0.19"}
    forced = {name: FLAKES[name][3] for name in ("websocket_reconnect", "export_large_report")}
    for system in ("windows", "linux"):
        yield f"pr-214/{system}/run.json", json.dumps(run | {"variant": system})
        yield (
            f"pr-214/{system}/junit.xml",
            junit(rng, COMMITS, system, (forced if system == "windows" else {}) | broken),
        )


def main(output: Path) -> None:
    with zipfile.ZipFile(output, "w") as archive:
        for name, text in files():
            archive.writestr(zipfile.ZipInfo(name, (2026, 11, 1, 0, 0, 0)), text, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("demo.zip"))
