"""What a fetch did, for the caller."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from ciintel_analytics.ci.apis.builds import PastBuild
from ciintel_analytics.model.phrases import count, listed, paragraphs
from ciintel_analytics.model.runs import Run, Series

_NEWEST = 3


@dataclass
class Fetched:
    """What one fetch added, what it decided, and what the history shows now."""

    project: str
    found_builds: int = 0
    builds: int = 0
    """Those that gave results."""
    known_builds: int = 0
    """Those that had been fetched or recorded before."""
    results: int = 0
    downloads: int = 0
    series: dict[Series, list[str]] = field(default_factory=dict, repr=False)
    """For each suite and variant, the labels of the artifacts that make up one of its runs."""
    usual: Counter[Series] = field(default_factory=Counter, repr=False)
    """How often each ran in the newest builds of a branch."""
    workflows: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set), repr=False)
    """By suite."""
    passed_over: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The names of the artifacts that gave nothing, by the reason."""
    flaky: pl.DataFrame = field(default_factory=pl.DataFrame, repr=False)
    regressions: pl.DataFrame = field(default_factory=pl.DataFrame, repr=False)

    def note(self, pieces: Sequence[tuple[Run, PastBuild, str]]) -> None:
        """Take in a batch's runs, each with its build and label. The first batch has the newest."""
        labels = defaultdict(list)
        for run, build, label in sorted(
            pieces, key=lambda one: (not one[1].pull_request, one[1].started_at), reverse=True
        ):
            self.workflows[run.suite].add(build.workflow)
            labels[run.series, build, run.parts[0].attempt].append(
                label.removeprefix("test results/").removesuffix(".xml")
            )
        for (series, _, _), names in sorted(labels.items(), key=lambda item: item[0][2]):
            self.series.setdefault(series, sorted(names))
        if not self.usual:
            runs = dict.fromkeys((series, build) for series, build, _ in labels)
            newest = {
                suite: [*dict.fromkeys(b for s, b in runs if s.suite == suite)][:_NEWEST] for suite in self.workflows
            }
            self.usual.update(series for series, build in runs if build in newest[series.suite])

    def __str__(self) -> str:
        if self.builds:
            lines = [f"Fetched {count(self.builds, 'build')} with {count(self.results, 'result')} from {self.project}."]
        elif self.passed_over:
            lines = [f"No new results came from {self.project}."]
        elif self.known_builds:
            lines = [f"Nothing new in {self.project}."]
        elif self.found_builds:
            lines = [f"No test report was found in {count(self.found_builds, 'build')} of {self.project}."]
            lines += ["A build must keep its reports, as an artifact or with the junit step. See also --artifact."]
        else:
            lines = [f"No finished build of {self.project} matches. See --since and --workflow."]
        lines += [f"Seen before: {count(self.known_builds, 'build')}."] * bool(self.known_builds)
        for suite, workflows in sorted(self.workflows.items()):
            lines.append(f"Suite {suite}" + (f", from the workflow {listed(workflows)}:" if any(workflows) else ":"))
            for (own, variant), names in sorted(self.series.items()):
                made = f"{len(names)} shards, {listed(names, 4)}" if len(names) > 1 else names[0]
                lines += [f"  {f'variant {variant}' if variant else 'no variant'}: {made}"] * (own == suite)
        if len(self.series) > len(self.workflows) or any(len(names) > 1 for names in self.series.values()):
            lines.append("Reports that ran the same tests were taken for the legs of a matrix, and others for shards.")
        for reason, passed in sorted(self.passed_over.items()):
            lines.append(f"Passed over, {reason}: {count(len(passed), 'artifact')} ({listed(passed, 4)}).")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return paragraphs(self)
