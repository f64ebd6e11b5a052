"""The keys that the metadata collector can emit. Any other key is a user's own."""

FIELDS: frozenset[str] = frozenset(
    {"commit_sha", "parent_shas", "message"}
    | {"author_name", "author_email", "author_date", "committer_name", "committer_email", "committer_date"}
    | {"files_changed", "diff_stat", "git_diff", "git_diff_raw"}
    | {"branch", "base_branch", "pipeline_slug", "build_uuid"}
    | {"run", "attempt", "suite", "variant"}
    | {"fork_point", "pull_request", "head_sha", "base_sha", "default_branch", "repository_url"}
)
