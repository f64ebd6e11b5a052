"""Fetch a CI system's past builds into a history."""

from collections.abc import Callable
from contextlib import closing, suppress

import polars as pl

from ciintel_analytics.ci.apis.builds import Provider
from ciintel_analytics.ci.apis.github import GitHub
from ciintel_analytics.ci.apis.gitlab import GitLab
from ciintel_analytics.ci.apis.jenkins import Jenkins
from ciintel_analytics.ci.job import Job
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.git.repository import forge_url
from ciintel_analytics.history.place import Place
from ciintel_analytics.ingest.fetching.fetcher import Fetcher, Wanted
from ciintel_analytics.ingest.fetching.ledger import Ledger
from ciintel_analytics.ingest.fetching.spool import Spool
from ciintel_analytics.ingest.fetching.tally import Fetched
from ciintel_analytics.ingest.load import Load
from ciintel_analytics.model.cache import cache_folder
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.frames import DOWNLOADS
from ciintel_analytics.model.phrases import count
from ciintel_analytics.model.progress import Progress
from ciintel_analytics.store.access import NoStoreError
from ciintel_analytics.store.export.folders import folder_at
from ciintel_analytics.store.export.survey import NoExportError
from ciintel_analytics.store.export.writing import check_place
from ciintel_analytics.store.ingest import ingest


def provider_of(system: str, project: str | None, api_url: str | None, checkout: Checkout) -> Provider:
    remote = forge_url(checkout.repo) if checkout.repo else None
    makers: dict[str, Callable[[], Provider]] = {
        "github": lambda: GitHub(project, api_url, remote),
        "gitlab": lambda: GitLab(project, api_url, remote),
        "jenkins": lambda: Jenkins(project, api_url, checkout.resolve),
    }
    if system.lower() not in makers:
        raise CiintelError(
            f"fetch knows {', '.join(makers)}, and not {system!r}. Download the reports, and use ingest."
        )
    return makers[system.lower()]()


def fetch(place: Place, checkout: Checkout, provider: Provider, wanted: Wanted, progress: Progress) -> Fetched:
    unknown: set[str] = set()

    def store(load: Load) -> int:
        unknown.update(run.commit_sha for run in load.runs if run.commit_sha and not run.pull_request)
        return place.add(lambda path: ingest(path, load, checkout, skip_bad=True, may_be_empty=True), load.runs).results

    if place.is_export:
        check_place(folder_at(place.location))
    with (
        closing(provider.api),
        Spool.at(cache_folder("downloads", place.location.rstrip("/"), provider.project_url)) as spool,
    ):
        downloads, recorded = pl.DataFrame(schema=DOWNLOADS), set()
        with suppress(NoStoreError, NoExportError), place.open(checkout) as session:
            downloads = session.database.frame("FROM download_facts")
            recorded = set(session.database.rows("SELECT run, unnest([commit_sha, head_sha]) FROM run_facts"))
        ledger = Ledger(provider.project_url, downloads)
        fetched = Fetcher(provider, wanted, ledger, recorded, Job(checkout), store).fetch(spool, progress)
    if checkout.repo and (absent := sum(not checkout.resolve(sha) for sha in unknown)):
        log.warning(
            "This clone lacks %s of the fetched builds, so time orders those. Run `git fetch`, then `backfill`.",
            count(absent, "commit"),
        )
    return fetched
