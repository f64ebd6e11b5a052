"""An artifact's label is its name without what changes from build to build."""

import re
from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from ciintel_analytics.ci.apis.builds import Artifact, PastBuild
from ciintel_analytics.model.secrets import masked

WORD = re.compile(r"[^\W_]+(?:\.[0-9]+)*\+*")
_ID = re.compile(r"(?<![^\W_])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9]{9,}|[0-9a-f]{40})(?![^\W_])")
_DATE = re.compile(r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}")


def label_of(name: str, build: PastBuild) -> str:
    def kept(word: re.Match[str]) -> str:
        is_its_commit = len(word[0]) >= 7 and (build.commit_sha or "").startswith(word[0])
        return "" if is_its_commit or (word[0] == build.name and len(build.name) > 3) else word[0]

    def kept_date(date: re.Match[str]) -> str:
        days = (f"{build.started_at + timedelta(days=days):%Y%m%d}" for days in (-1, 0, 1))
        return "" if date[0].replace("-", "") in days else date[0]

    return WORD.sub(kept, _DATE.sub(kept_date, _ID.sub("", name))).strip(" -_") or "artifact"


def labels_of(artifacts: Sequence[Artifact]) -> dict[Artifact, str]:
    labels = [label_of(one.name, one.build) for one in artifacts]
    return dict(zip(artifacts, masked(pl.Series(labels, dtype=pl.String)), strict=True))
