"""Small synthetic projects for real test runners. Every test logs that it ran, and fails as a file of orders says."""

import json
import os
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
from gitrepo import Repo

AWKWARD = ["a b (c) [d]", "1+1 = 2?", "$(touch hacked) `x` ; |*", "back\\slash ^.$ {2}", "-k é", 'it\'s "q"']
NODE_MODULES = os.environ.get("NODE_RUNNERS")
"""A node_modules folder with Jest and Vitest."""


class Project:
    """`files` has each file's test titles. A test's id is `file:title`, and titles are unique only within a file."""

    def __init__(self, path, files):
        self.repo, self.files = Repo(path), {}
        self.repo.commit(
            {".gitignore": "*.log\n.ciintel\nout*\nciintel-reports\nnode_modules\n__pycache__\n"} | self.setup()
        )
        self.add(files, date="2026-03-01T00:00:00Z")
        self.order()

    def add(self, files, date=None):
        self.files |= {file: [*self.files.get(file, ()), *titles] for file, titles in files.items()}
        return self.repo.commit(dict(self.source(file, self.files[file]) for file in files), date=date)

    @property
    def ids(self):
        return [f"{file}:{title}" for file, titles in self.files.items() for title in titles]

    def order(self, failures=None):
        """Each of these tests is to fail so many times. This also starts the log anew."""
        (self.repo.path / "ran.log").write_text("")
        (self.repo.path / "orders.log").write_text(
            "".join(f"{test}\n" * times for test, times in (failures or {}).items())
        )

    @property
    def ran(self):
        return Counter((self.repo.path / "ran.log").read_text("utf-8").splitlines())

    def setup(self):
        return {}


class Pytest(Project):
    command = (sys.executable, "-m", "pytest", "-q")

    def setup(self):
        check = """
from pathlib import Path
def check(test):
    with open("ran.log", "a", encoding="utf-8") as log:
        print(test, file=log)
    count = lambda name: Path(name).read_text("utf-8").splitlines().count(test)
    assert count("ran.log") > count("orders.log"), "as ordered"
"""
        return {"pytest.ini": "[pytest]\npythonpath = .\naddopts = -p no:cacheprovider\n", "checks.py": check}

    def source(self, file, titles):
        tests = [
            f"def test_{title}():\n    check({f'{file}:{title}'!r})\n"
            if title.isidentifier()
            else f"class TestOdd{number}:\n    @pytest.mark.parametrize('title', [{title!r}])\n"
            f"    def test_it(self, title):\n        check({file!r} + ':' + title)\n"
            for number, title in enumerate(titles)
        ]
        return f"tests/test_{file}.py", "import pytest\nfrom checks import check\n" + "".join(tests)


class Go(Project):
    command = ("go", "test", "-count=1", "./...")

    def setup(self):
        check = """package checks
import ("os"; "strings"; "testing")
func count(name, test string) int { text, _ := os.ReadFile(name); return strings.Count("\\n"+strings.ReplaceAll(string(text), "\\n", "\\n\\n"), "\\n"+test+"\\n") }
func Check(t *testing.T, test string) {
    log, _ := os.OpenFile("../ran.log", os.O_APPEND|os.O_WRONLY, 0)
    log.WriteString(test + "\\n")
    if count("../ran.log", test) <= count("../orders.log", test) {
        if strings.HasSuffix(test, "panics") { panic("as ordered") }
        if strings.HasSuffix(test, "exits") { os.Exit(1) }
        t.Fatal("as ordered")
    }
}
"""  # noqa: E501
        return {"go.mod": "module example.com/shop\ngo 1.21\n", "checks/checks.go": check}

    def source(self, file, titles):
        tests = []
        for number, title in enumerate(titles):
            body = f"checks.Check(t, {json.dumps(f'{file}:{title}')})"
            inner = f"t.Run({json.dumps(title)}, func(t *testing.T) {{ {body} }})"
            name, body = (f"_{title}", body) if title.isidentifier() else (f"Odd{number}", inner)
            tests.append(f"func Test{name}(t *testing.T) {{ {body} }}\n")
        return f"{file}/{file}_test.go", f'package {file}\nimport ("testing"; "example.com/shop/checks")\n' + "".join(
            tests
        )


class Jest(Project):
    command, script = ("npm", "test"), "jest"

    def setup(self):
        (self.repo.path / "node_modules").symlink_to(NODE_MODULES)
        check = """const fs = require("fs");
module.exports = (test) => {
  fs.appendFileSync("ran.log", test + "\\n");
  const count = (name) => fs.readFileSync(name, "utf8").split("\\n").filter((line) => line === test).length;
  if (count("ran.log") <= count("orders.log")) throw new Error("as ordered");
};
"""
        return {"package.json": json.dumps({"scripts": {"test": self.script}}), "checks.cjs": check}

    def source(self, file, titles):
        tests = [f"test({json.dumps(title)}, () => check({json.dumps(f'{file}:{title}')}));\n" for title in titles]
        return (
            f"src/{file} (x).test.js",
            f'const check = require("../checks.cjs");\ndescribe("a [group]", () => {{\n{"".join(tests)}}});\n',
        )


class Vitest(Jest):
    script = "vitest --globals"


NEEDS_NODE = pytest.mark.skipif(not NODE_MODULES, reason="Needs Jest and Vitest in NODE_RUNNERS")
NEEDS_GO = pytest.mark.skipif(not (NODE_MODULES and shutil.which("go")), reason="Needs Go, and NODE_RUNNERS set")
NODE = [pytest.param(Jest, marks=NEEDS_NODE), pytest.param(Vitest, marks=NEEDS_NODE)]
KINDS = [Pytest, pytest.param(Go, marks=NEEDS_GO), *NODE]


def described(folder):
    return json.loads(Path(folder, "run.json").read_text())
