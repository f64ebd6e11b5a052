"""How alike are a test's name and a path, or two changes? By their words, of which the rare ones count most."""

import polars as pl

_COMPARED_PATHS = 50
"""Of a larger change, only the paths with the most telling names are compared one by one."""
_SHARPNESS = 3
"""Likeness is raised to this power, so that one close match outweighs many loose ones."""
STEM = pl.col("path").str.replace(r"\.[^/]*$", "")


def words_in(text: pl.Expr) -> pl.Expr:
    """`parseHTMLTags` and `parse_html_tag` have the same words."""
    parted = text.str.replace_all(r"([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z])", "$1$3 $2$4").str.to_lowercase()
    return parted.str.replace_all(r"([\p{L}\p{N}]{3})s(?:[^\p{L}\p{N}]|$)", "$1 ").str.extract_all(r"[\p{L}\p{N}]{2,}")


def words_of_tests(tests: pl.DataFrame) -> pl.DataFrame:
    """A row for each test_key and word."""
    text = pl.concat_str(
        "classname", "name", pl.col("file").str.replace(r"\.[^/]*$", ""), separator=" ", ignore_nulls=True
    )
    return tests.select("test_key", word=words_in(text).list.unique()).explode("word").drop_nulls()


def words_of_changes(changes: pl.DataFrame) -> pl.DataFrame:
    """A row for each build and word of its paths."""
    words = changes.select("path").unique().with_columns(word=words_in(STEM).list.unique())
    return changes.join(words, on="path").select("build", "word").explode("word").drop_nulls().unique()


def likeness_to_names(test_words: pl.DataFrame, tests: int, paths: pl.Series) -> pl.DataFrame:
    """Each test_key's likeness to the `whole` change and to `each` of its paths, and the `path` that it is most like.

    A path's likeness is shared among the tests that are like it, so one that is like them all says little of any.
    """
    rarity = test_words.group_by("word").agg(rarity=((tests + 1) / (pl.len() + 1)).log()).filter(pl.col("rarity") > 0)
    named = test_words.lazy().join(rarity.lazy(), on="word")
    named = named.select("test_key", "word", in_test=_unit(pl.col("rarity")).over("test_key"))
    in_folder, in_name = (words_in(stem).list.unique() for stem in (STEM, STEM.str.replace(r".*/", "")))
    spoken = pl.DataFrame({"path": paths}).select("path", word=in_folder.list.concat(in_name)).explode("word")
    spoken = spoken.group_by("path", "word").len().join(rarity, on="word")

    of_whole = spoken.group_by("word").agg(weight=pl.col("len").sum().log1p() * pl.col("rarity").first())
    whole = named.join(of_whole.lazy().with_columns(_unit(pl.col("weight"))), on="word")
    whole = whole.group_by("test_key").agg(whole=(pl.col("in_test") * pl.col("weight")).sum() ** _SHARPNESS)

    spoken = spoken.with_columns(weight=pl.col("len") * pl.col("rarity"))
    telling = spoken.group_by("path").agg((pl.col("weight") ** 2).sum().round(6))
    telling = telling.sort("weight", "path", descending=True).head(_COMPARED_PATHS)
    spoken = spoken.join(telling, on="path", how="semi").with_columns(_unit(pl.col("weight")).over("path"))
    pairs = named.join(spoken.lazy(), on="word").group_by("test_key", "path")
    shared = (pl.col("alike") / pl.col("alike").sum().clip(1)).over("path").round(12)
    each = (
        pairs.agg(alike=(pl.col("in_test") * pl.col("weight")).sum() ** _SHARPNESS)
        .with_columns(alike=shared)
        .group_by("test_key")
        .agg(pl.col("path").filter(pl.col("alike") == pl.col("alike").max()).min(), each=pl.col("alike").sum())
    )
    return whole.join(each, on="test_key", how="left").collect()


def likeness_to_changes(change_words: pl.DataFrame, paths: pl.Series) -> pl.DataFrame:
    """Each build's change, and how `alike` it is to these paths, from 0 to 1."""
    own = words_of_changes(pl.DataFrame({"path": paths}).with_columns(build=0)).select("word", own=True)
    builds = change_words["build"].n_unique()
    rarity = change_words.group_by("word").len().join(own, on="word", how="full", coalesce=True)
    rarity = rarity.with_columns(square=((builds + 1) / (pl.col("len").fill_null(0) + 0.5)).log() ** 2)
    size = float(rarity.filter("own")["square"].sum())
    cosine = pl.col("square").filter("own").sum() / (pl.col("square").sum() * size).sqrt()
    return change_words.join(rarity, on="word").group_by("build").agg(alike=cosine.fill_nan(0))


def _unit(weight: pl.Expr) -> pl.Expr:
    return weight / (weight**2).sum().sqrt()
