import random
from itertools import product

import pytest
from mocks.github import PROJECT
from stories import START, crowd, junit, junit_text

from ciintel_analytics.ci.apis.builds import PastBuild
from ciintel_analytics.ingest.fetching.labels import label_of
from ciintel_analytics.ingest.fetching.legs import Evidence, variants_of


@pytest.mark.parametrize(
    ("repeating", "alone", "variants"),
    [
        ([], "unit api", ["", ""]),
        (["junit junit-asan"], "", ["", "asan"]),
        (["r-ubuntu-22.04-1 r-windows-1", "r-ubuntu-22.04-2 r-windows-2"], "", ["ubuntu-22.04", "windows"] * 2),
        (["java-8-shard-8 java-11-shard-8", "java-8-shard-11 java-11-shard-11"], "", ["8", "11"] * 2),
        (["linux-1 mac-2", "linux-2 mac-1"], "", ["linux", "mac"] * 2),
        (["repeat-1 repeat-2"], "", ["1", "2"]),
        (["py3.9 py3.11", "py3.13 py3.11"], "", ["py3.9", "py3.11", "py3.13"]),
        (["unit-linux unit-mac"], "e2e-linux lint", ["linux", "mac", "linux", ""]),
    ],
)
def test_the_words_in_which_legs_differ_are_the_variant(repeating, alone, variants):
    labels = list(dict.fromkeys(" ".join([*repeating, alone]).split()))
    found = variants_of(labels, Evidence([tuple(pair.split()) for pair in repeating]), {})
    assert [found[label] for label in labels] == variants


def test_an_earlier_decision_stands_unless_the_tests_refute_it():
    assert variants_of(["linux", "mac"], Evidence([("linux", "mac")]), {"linux": ""}) == {"linux": "", "mac": "mac"}
    assert variants_of(["linux", "mac"], Evidence([("linux", "mac")]), {"linux": "", "mac": ""}) == {
        "linux": "linux",
        "mac": "mac",
    }


def test_a_label_is_the_same_in_every_build():
    build = PastBuild(name="4711", started_at=START, commit_sha="abcdef1234")
    assert label_of("junit-linux-4711-abcdef1-2026-03-02", build) == "junit-linux"
    assert label_of("abseil-20230802", build) == "abseil-20230802"
    assert label_of("shard-2", PastBuild(name="2", started_at=START)) == "shard-2"


@pytest.mark.parametrize("seed", range(4))
def test_a_matrix_whose_legs_split_their_tests_at_random(github, history, seed):
    """Every shard also runs a smoke test."""
    rng, artifacts = random.Random(seed), {}
    shards, legs = (
        rng.randint(2, 7),
        list(product(["linux", "mac-14"], rng.sample(["18", "20", "22"], rng.randint(1, 2)))),
    )
    for system, node in legs:
        tests = rng.sample(range(70), 70)
        for shard in range(shards):
            own = {f"t{test}": "P" for test in ["smoke", *tests[shard::shards]]}
            artifacts[f"test ({system}, {node}, {shard + 1}/{shards})"] = {"r.xml": junit_text(own)}
    github.page_size = 100
    github.build(artifacts)
    history.fetch("github", PROJECT, api_url=github.url)
    assert history.runs()["tests"].to_list() == [71] * len(legs)


A, B = crowd("P", 4, "a"), crowd("P", 4, "b")
BROKEN = {"cannot import": "E"}
LINUX, MAC, SHARDS = {"junit-linux": A}, {"junit-mac": A}, {"junit-1": A, "junit-2": B}
STORIES = {
    "a nightly leg": ([LINUX, LINUX, MAC, LINUX, MAC, LINUX], "aababa"),
    "a leg alone beside a matrix": ([LINUX | MAC, LINUX | MAC, {"junit-bsd": A}], "ab ab c"),
    "a name for each build": ([{f"junit-{number}x": A} for number in range(4)], "aaaa"),
    "one build whose shards repeat": ([SHARDS, SHARDS, {"junit-1": A, "junit-2": A}, SHARDS], "aa-a"),
    "a broken import in every shard": ([{"junit-1": BROKEN, "junit-2": BROKEN}, SHARDS, SHARDS], "-aa"),
    "more shards": ([{"junit": A | B}, {"junit": A | B}, SHARDS, SHARDS], "aaaa"),
    "shards that swap their tests": ([{"x": A, "y": B}, {"x": B, "y": A}, {"x": B}, {"y": B}], "aaaa"),
    "a shard beside the only leg that runs": ([LINUX | {"e2e": B}, LINUX | {"e2e": B}, MAC], "aab"),
}


@pytest.mark.parametrize("one_by_one", [False, True], ids=["at once", "one by one"])
@pytest.mark.parametrize("name", STORIES)
def test_which_runs_share_a_variant(github, history, name, one_by_one):
    """Each letter is a variant, in the order of the builds. A fetch that comes early may split more, and never less."""
    builds, expected = STORIES[name]
    for artifacts in builds:
        github.build({label: {"r.xml": junit_text(tests, id=label)} for label, tests in artifacts.items()})
        if one_by_one or (artifacts is builds[-1] and len(github.runs) == len(builds)):
            history.fetch("github", PROJECT, api_url=github.url)
    variants = history.sql("SELECT variant FROM runs ORDER BY started_at, variant")["variant"].to_list()
    letters = [letter for letter in expected if letter.isalpha()]
    assert len(variants) == len(letters)
    assert len(set(zip(variants, letters, strict=True))) == len(set(variants)) == len(set(letters))


def test_a_pull_request_does_not_decide_for_the_branch(github, history):
    def build(second, *event, **more):
        github.build({"junit-1": {"r.xml": junit_text(A)}, "junit-2": {"r.xml": junit_text(second)}}, *event, **more)
        history.fetch("github", PROJECT, api_url=github.url)

    build(A, "pull_request", owner="stranger")
    build(B)
    assert history.trend().select("variant", "tests").rows() == [("", 8)]


def test_workflows_of_one_suite_are_legs_unless_one_is_for_pull_requests(github, history):
    for workflow, event in [("linux", "push"), ("mac", "push"), ("check", "pull_request")] * 2:
        github.build({"junit": {"r.xml": junit_text(A)}}, event, workflow=workflow)
    history.fetch("github", PROJECT, api_url=github.url, suite="default")
    assert history.sql("SELECT variant FROM runs ORDER BY started_at")["variant"].to_list()[:3] == ["linux", "mac", ""]


def test_a_leg_that_comes_in_a_later_fetch(github, history):
    for _ in range(2):
        github.build({"junit-linux": {"r.xml": junit_text(A)}, "junit-mac": {"r.xml": junit_text(A, id="mac")}})
    history.fetch("github", PROJECT, api_url=github.url, artifact="*mac")
    assert history.fetch("github", PROJECT, api_url=github.url).results == 8
    assert history.gate(current=junit("r.xml", A)).exit_code == 3


def test_a_report_merged_from_the_shards_is_a_copy(github, history):
    def timed(*numbers):
        cases = "".join(f"<testcase classname='c' name='t{number}' time='{number}'/>" for number in numbers)
        return {"r.xml": f"<testsuite>{cases}</testsuite>"}

    github.build({"junit-1": timed(1, 2), "junit-2": timed(3, 4), "junit-merged": timed(1, 2, 3, 4)})
    history.fetch("github", PROJECT, api_url=github.url)
    assert history.runs().select("variant", "tests").rows() == [("", 4)]
