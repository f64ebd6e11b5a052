"""Artifacts that only failed builds upload. A history of those alone would show a green branch as broken."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from ciintel_analytics.ci.apis.builds import Artifact, PastBuild
from ciintel_analytics.ingest.fetching.ledger import Entry, Ledger

_PASSED_BUILDS = 2


def only_on_failure(
    builds: Sequence[PastBuild], labels: Mapping[Artifact, str], ledger: Ledger
) -> tuple[dict[Artifact, str], list[Entry]]:
    """Those artifacts with their labels, and entries for the kinds that a passed build has now been seen to upload.

    A kind may also just be newer than the last passed build, if that uploaded others.
    """
    kinds = {one: f"kind {one.build.workflow}/{re.sub('[0-9]+', '', label)}" for one, label in labels.items()}
    held = ledger.ids(["always"])
    always = held | {kind for one, kind in kinds.items() if one.build.passed}
    uploading = {kind.partition("/")[0] for kind in always}
    passes = defaultdict(list)
    for build in (build for build in builds if build.passed):
        passes[build.workflow].append(build.started_at)
    last_pass = {workflow: max(times) for workflow, times in passes.items() if len(times) >= _PASSED_BUILDS}
    biased = {
        kind
        for one, kind in kinds.items()
        if kind not in always
        and one.build.passed is False
        and one.build.workflow in last_pass
        and (last_pass[one.build.workflow] > one.build.started_at or kind.partition("/")[0] not in uploading)
    }
    found = {one: labels[one] for one, kind in kinds.items() if kind in biased}
    return found, [Entry(kind, "always") for kind in sorted(always - held)]
