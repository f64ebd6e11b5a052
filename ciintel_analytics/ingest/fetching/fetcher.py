"""Fetch the builds that a history lacks, newest first, and store them a few at a time."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from ciintel_analytics.ci.apis.builds import Artifact, PastBuild, Provider, matches
from ciintel_analytics.ci.job import Job
from ciintel_analytics.ingest.fetching.filing import file
from ciintel_analytics.ingest.fetching.labels import labels_of
from ciintel_analytics.ingest.fetching.ledger import Entry, Ledger
from ciintel_analytics.ingest.fetching.spool import Missed, Spool
from ciintel_analytics.ingest.fetching.survivors import only_on_failure
from ciintel_analytics.ingest.fetching.tally import Fetched
from ciintel_analytics.ingest.inputs import Flags
from ciintel_analytics.ingest.load import Load, Rows
from ciintel_analytics.model import limits
from ciintel_analytics.model.errors import log
from ciintel_analytics.model.progress import Progress
from ciintel_analytics.model.runs import content_id

_SAMPLE = 5
"""Each workflow's newest pushes are read first, since they show its whole matrix."""
_FIRST_BUILDS, _MOST_BUILDS, _MOST_BYTES = 10, 200, 100 << 20
"""Early batches are small, so that little is spent on artifacts that turn out to hold no report."""
_NOTES = 10
_BIASED = "as only failed builds upload them, which would make their tests look broken (--again loads them)"
_LARGE = f"as over {limits.UNASKED_ARTIFACT_BYTES >> 20} MB and not named by --artifact"


class Wanted(Struct, frozen=True):
    since: datetime | None
    workflows: Sequence[str]
    artifacts: Sequence[str]
    again: bool
    flags: Flags


class Fetcher:
    """`recorded` has the stored runs' names with their commits. `store` returns the number of results that it added."""

    def __init__(
        self,
        provider: Provider,
        wanted: Wanted,
        ledger: Ledger,
        recorded: Container[tuple[str, str | None]],
        job: Job,
        store: Callable[[Load], int],
    ) -> None:
        self._provider, self._wanted, self._ledger, self._recorded = provider, wanted, ledger, recorded
        self._job, self._store = job, store
        self._tally, self._notes = Fetched(provider.project_url), 0
        self._labels: dict[Artifact, str] = {}

    def fetch(self, spool: Spool, progress: Progress) -> Fetched:
        lacking, always = self._lacking(progress)
        total, done = sum(map(len, lacking.values())), 0
        nothing_to_do = always + [Entry(self._mark(build), "done") for build, own in lacking.items() if not own]
        for builds in _batches({build: own for build, own in lacking.items() if own}):
            artifacts = [one for build in builds for one in lacking[build]]
            missed: dict[Artifact, Missed | None] = {}
            for artifact, why in spool.fill(self._provider, self._worth_it(artifacts)):
                missed[artifact] = why
                progress("Downloading artifacts", done + len(missed), total)
            self._file(builds, missed, spool, nothing_to_do)
            spool.clear(artifacts)
            done, nothing_to_do = done + len(artifacts), []
        if nothing_to_do:
            self._store(Load(rows=(Rows("downloads", self._ledger.add(nothing_to_do)),)))
        spool.clear()
        return self._tally

    def _lacking(self, progress: Progress) -> tuple[dict[PastBuild, list[Artifact]], list[Entry]]:
        """The builds that are not done, each with the artifacts that it still has to give, and what the list shows."""
        wanted, tally = self._wanted, self._tally
        settled, listed = self._ledger.ids(["loaded"] if wanted.again else None), []
        for build in self._provider.builds(wanted.since, wanted.workflows):
            listed.append(build)
            progress("Listing builds", len(listed), 0)
        builds = [build for build in listed if self._mark(build) not in settled]
        tally.found_builds, tally.known_builds = len(listed), len(listed) - len(builds)
        found = {}
        for done, artifacts in enumerate(self._provider.artifacts(builds)):
            progress("Listing artifacts", done, len(builds))
            found[builds[done]] = [one for one in artifacts if matches(wanted.artifacts, one.name)]
        self._labels = labels_of([one for own in found.values() for one in own])
        biased, always = only_on_failure(listed, self._labels, self._ledger)
        biased = {} if wanted.again else biased
        for label in biased.values():
            tally.passed_over[_BIASED].append(label)
        lacking = {}
        for build, own in found.items():
            # A build that recorded itself did so from the same artifacts, but a re-run may have come since.
            is_plain = all(one.attempt == 1 and one.id not in settled for one in own)
            is_recorded = (build.name, build.commit_sha) in self._recorded and is_plain and not wanted.again
            tally.known_builds += is_recorded
            lacking[build] = [] if is_recorded else [one for one in own if one.id not in settled and one not in biased]
        return lacking, always

    def _worth_it(self, artifacts: Sequence[Artifact]) -> list[Artifact]:
        if self._wanted.artifacts:
            return list(artifacts)
        useless, kept = set() if self._wanted.again else self._ledger.useless(), []
        for artifact in artifacts:
            label = self._labels[artifact]
            if (artifact.build.workflow, label) in useless and self._provider.names_tell:
                self._tally.passed_over["unread, as that name has never held a report"].append(label)
            elif artifact.size > limits.UNASKED_ARTIFACT_BYTES:
                self._tally.passed_over[_LARGE].append(label)
            else:
                kept.append(artifact)
        return kept

    def _file(
        self, builds: Sequence[PastBuild], missed: Mapping[Artifact, Missed | None], spool: Spool, more: Sequence[Entry]
    ) -> None:
        tally, labels = self._tally, self._labels
        arrived = [artifact for artifact, why in missed.items() if why is None]
        failed = {artifact: why for artifact, why in missed.items() if why and not why.is_gone}
        refusals = [why.refusal for why in failed.values() if why.refusal]
        if refusals and not arrived and (len(refusals) > 1 or refusals[0].status in (401, 403)):
            raise refusals[0]  # the token or the network is at fault, and no artifact
        filed = file({one: labels[one] for one in arrived}, spool, self._ledger, self._wanted.flags, self._job)
        gone = [artifact for artifact, why in missed.items() if why and why.is_gone]
        unfinished = {artifact.build.name for artifact in failed}
        entries = [*more, *filed.entries, *(Entry(one.id, "expired") for one in gone)]
        entries += [Entry(self._mark(build), "done") for build in builds if build.name not in unfinished]
        rows = (*filed.load.rows, Rows("downloads", self._ledger.add(entries)))
        tally.results += self._store(replace(filed.load, rows=rows))

        tally.downloads += len(arrived)
        tally.builds += len({piece.artifact.build.name for piece in filed.pieces})
        tally.note([(piece.run, piece.artifact.build, piece.label) for piece in filed.pieces])
        empty = {entry.artifact for entry in filed.entries if entry.outcome == "no report"}
        for reason, artifacts in (
            ("as expired", gone),
            ("as holding no report", [one for one in arrived if one.id in empty]),
            ("as damaged or unusable", list(filed.faults)),
            ("until the next fetch, as the download failed", list(failed)),
        ):
            for artifact in artifacts:
                tally.passed_over[reason].append(labels[artifact])
        for artifact, cause in (*filed.faults.items(), *((one, why.cause) for one, why in failed.items())):
            self._notes += 1
            if self._notes <= _NOTES:
                log.warning("Passed over %s of build %s: %s.", labels[artifact], artifact.build.name, cause)

    def _mark(self, build: PastBuild) -> str:
        """Stands in the ledger for a build of which these filters want nothing more."""
        return f"build {build.name} {content_id(build.revision, *sorted(self._wanted.artifacts))}"


def _batches(lacking: Mapping[PastBuild, Sequence[Artifact]]) -> Iterator[list[PastBuild]]:
    newest = sorted(lacking, key=lambda build: (build.started_at, build.name), reverse=True)
    seen, batch, rest = Counter[str](), list[PastBuild](), list[PastBuild]()
    for build in newest:
        is_sample = not build.pull_request and not all(one.is_expired for one in lacking[build])
        seen[build.workflow] += is_sample
        (batch if is_sample and seen[build.workflow] <= _SAMPLE else rest).append(build)
    most, size = _FIRST_BUILDS, 0
    for build in rest:
        if len(batch) >= most or size >= _MOST_BYTES:
            yield batch
            batch, most, size = [], min(3 * most, _MOST_BUILDS), 0
        batch.append(build)
        size += sum(one.size for one in lacking[build] if one.size <= limits.UNASKED_ARTIFACT_BYTES)
    if batch:
        yield batch
