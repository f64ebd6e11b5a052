"""Which Go tests a change selects."""

import pytest
from gitrepo import Repo, leave_ci

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.planning.edited import select


@pytest.fixture
def repo(tmp_path, monkeypatch):
    leave_ci(monkeypatch)
    return Repo(tmp_path)


def func(name, *lines):
    body = "".join(f"\t{line}\n" for line in lines or [f't.Log("the body of {name}, step {n}")' for n in range(5)])
    return f"func {name}(t *testing.T) {{\n{body}}}\n"


def go(*declarations, package="p"):
    return "\n".join([f"package {package}\n", 'import "testing"\n', *declarations])


def selected(repo, before, after):
    base = repo.commit(before)
    repo.commit(after)
    return [f"{test.package} {test.name}" for test in select(repo_root=repo.path, base_sha=base).tests]


A, B, C = func("TestA"), func("TestB"), func("TestC")


@pytest.mark.parametrize(
    ("after", "names"),
    [
        (go(A.replace("step 2", "edited"), B), ["TestA"]),
        (go(A, B.replace('\tt.Log("the body of TestB, step 2")\n', "")), ["TestB"]),
        (go(A, C, B), ["TestC"]),
        (go(A.replace("func TestA", "func TestRenamed"), B), ["TestRenamed"]),
        (go(B), []),
        (go("// A comment.\n" + A, "var x = 1\n", func("helper"), "func init() {}\n", B), []),
        (go(A, B).replace('"testing"', '(\n"os"\n"testing"\n)'), []),
        (go(A, "var s = `\n" + C + "`\n", B), []),
    ],
    ids=["edit", "line removed", "added", "renamed", "deleted", "not tests", "imports", "in a string"],
)
def test_only_a_declaration_that_overlaps_a_changed_line(repo, after, names):
    assert selected(repo, {"a_test.go": go(A, B)}, {"a_test.go": after}) == [f". {name}" for name in names]


def test_only_functions_that_go_would_run(repo):
    run = ["Example()", "Example_x()", "FuzzX(f *testing.F)", "Test(*T)", "Test1(t *alias.T)", "Test_x(_ *testing.T)"]
    not_run = [
        *("TestMain(m *testing.M)", "Testify(t *testing.T)", "BenchmarkX(b *testing.B)", "Examples()"),
        *("(s S) TestMethod(t *testing.T)", "TestTwo(a, b *testing.T)", "TestValue(t testing.T)", "TestNone()"),
        *("TestResult(t *testing.T) error", "TestGeneric[X any](t *testing.T)", "ExampleArg(n int)", "FuzzT(t *T)"),
    ]
    source = go(*(f"func {signature} {{}}\n" for signature in run + not_run))
    assert selected(repo, {}, {"a_test.go": source}) == [f". {signature.split('(')[0]}" for signature in run]


def test_paths_that_go_ignores(repo):
    paths = ["testdata/a_test.go", "x/vendor/a_test.go", ".x/a_test.go", "_x/a_test.go", "_a_test.go", "a.go"]
    assert selected(repo, {}, dict.fromkeys([*paths, "x/a_test.go"], go(A))) == ["./x TestA"]


def test_valid_go_that_the_grammar_alone_refuses(repo):
    body = func("TestA", "_ = new(42)", "_ = new([]int{1})", "_ = make([]struct { n int }, 1)", "_ = make(chan int)")
    assert selected(repo, {}, {"a_test.go": go(body, "type last struct{}")}) == [". TestA"]


def test_a_renamed_file_selects_only_what_was_edited(repo):
    after = {"a_test.go": None, "b_test.go": go(A, B.replace("step 1", "edited"), C)}
    assert selected(repo, {"a_test.go": go(A, B, C)}, after) == [". TestB"]
    assert selected(repo, {}, {"b_test.go": None, "x/b_test.go": after["b_test.go"]}) == []


def test_a_test_moved_to_another_package_is_selected_there(repo):
    before = {"x/a_test.go": go(A, B), "y/a_test.go": go(C)}
    assert selected(repo, before, {"x/a_test.go": go(B), "y/a_test.go": go(C, A)}) == ["./y TestA"]


@pytest.mark.parametrize(("package", "old_home"), [("p", ["./x TestA"]), ("p_test", [])])
def test_and_in_the_old_package_only_if_its_name_remains(repo, package, old_home):
    before = {"x/a_test.go": go(A, B), "x/other_os_test.go": go(A, package=package), "y/a_test.go": go(C)}
    assert selected(repo, before, {"x/a_test.go": go(B), "y/a_test.go": go(C, A)}) == [*old_home, "./y TestA"]


def test_a_file_moved_across_packages_with_an_edit(repo):
    after = {"x/a_test.go": None, "y/a_test.go": go(A.replace("step 1", "edited"), B, package="y")}
    assert selected(repo, {"x/a_test.go": go(A, B)}, after) == ["./y TestA"]


def test_import_paths_come_from_the_nearest_module(repo):
    base = repo.commit({"m/go.mod": "// module no\nmodule example.com/m/v2 // why\n", "m/n/go.mod": 'module "n"'})
    repo.commit({f"{folder}a_test.go": go(A) for folder in ("", "m/", "m/k/", "m/n/deep/")})
    paths = [test.import_path for test in select(repo_root=repo.path, base_sha=base).tests]
    assert paths == [None, "example.com/m/v2", "example.com/m/v2/k", "n/deep"]


@pytest.mark.parametrize(
    ("path", "source", "message"),
    [
        ("a_test.go", go(A, "func TestB( {\n"), "a_test.go does not parse"),
        ("a_test.go", A, "package clause"),
        ("a_test.go", go(A, "x := 1\n"), "outside any declaration"),
        ("a_test.go", go(func("TestÉ")), "name 'TestÉ' in . is unsafe"),
        ("a b/a_test.go", go(A), "path './a b' is unsafe"),
        ("a.../a_test.go", go(A), "is unsafe"),
    ],
)
def test_what_cannot_be_selected_safely_is_an_error(repo, path, source, message):
    with pytest.raises(CiintelError, match=message):
        selected(repo, {}, {path: source})
