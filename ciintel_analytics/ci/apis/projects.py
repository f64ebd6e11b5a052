"""Which project is meant, and on which host."""

import re
from typing import NamedTuple

from ciintel_analytics.ci.apis.client import address
from ciintel_analytics.model.errors import CiintelError

_HOSTS = {"github.com": "github", "gitlab.com": "gitlab", "bitbucket.org": "bitbucket"}


class Project(NamedTuple):
    host: str | None
    path: str


def project_of(system: str, given: str | None, from_ci: str | None, remote: str | None, example: str) -> Project:
    """That which is `given` by its path or address, else CI's, else that of the checkout's `remote`."""
    text = given or from_ci or remote
    if not text:
        raise CiintelError(f"The checkout has no remote called origin. Name the project, as in `{system} {example}`.")
    host = None
    if "://" in text:
        url = address(text, "The project")
        host, text = url.netloc.decode(), url.path
        if _HOSTS.get(host, system) != system:
            raise CiintelError(f"The project is on {host}. To use {system}, name it there, as in `{system} {example}`.")
    path = text.strip().strip("/").removesuffix(".git")
    if not re.fullmatch(r"[\w.+-]+(/[\w.+-]+)*", path) or {".", ".."} & set(path.split("/")):
        raise CiintelError(f"{path!r} is no project's name. Write it as {example}.")
    return Project(host, path)
