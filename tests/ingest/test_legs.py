import random
from itertools import product

import pytest
from mocks.github import PROJECT
from stories import junit_text

from ciintel_analytics.ingest.fetching.legs import label_of, variants_of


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
    found = variants_of(labels, [tuple(pair.split()) for pair in repeating], {})
    assert [found[label] for label in labels] == variants


def test_an_earlier_decision_stands_unless_the_tests_refute_it():
    assert variants_of(["linux", "mac"], [("linux", "mac")], {"linux": ""}) == {"linux": "", "mac": "mac"}
    assert variants_of(["linux", "mac"], [("linux", "mac")], {"linux": "", "mac": ""}) == {
        "linux": "linux",
        "mac": "mac",
    }


def test_a_label_is_the_same_in_every_build():
    assert label_of("junit-linux-4711-abcdef1-2026-03-04", "4711", "abcdef1234") == "junit-linux"
    assert label_of("shard-2", "2", None) == "shard-2"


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
