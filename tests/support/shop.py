"""A small project with a history. A branch brings a bug into 1.1, and 1.3 has the fix."""

from support.project import git

PYPROJECT = """\
[project]
name = "shop"
version = "{version}"

[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""
BACKEND = """\
import re, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    version = re.search('version = "(.*)"', open("pyproject.toml").read())[1]
    info, name = f"shop-{version}.dist-info", f"shop-{version}-py3-none-any.whl"
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        wheel.write("shop/__init__.py")
        metadata = f"Metadata-Version: 2.1\\nName: shop\\nVersion: {version}\\n"
        wheel.writestr(f"{info}/METADATA", metadata)
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
"""
GOOD = "def total(prices): return sum(prices)\n"
BAD = "def total(prices): raise KeyError('no shelf holds this item')\n"

SCRIPT = "import json\nimport shop\n\nprint(json.dumps({}))\nshop.total([1, 2])\n"
REPORT = f"""\
Totals fail

shop 1.2 on Python 3.11

```python
{SCRIPT}```

```
KeyError: 'no shelf holds this item'
```
"""


class Shop:
    """`guilty` and `fix` are commits."""

    def __init__(self, project, index):
        self._project = project
        self._index = index
        self.git("init", "-q", "-b", "main")
        project.write("backend.py", BACKEND)
        self.commit("Start", GOOD)
        self.release("1.0", "2025-01-01")

        self.git("switch", "-q", "-c", "faster")
        self.commit("Prepare")
        self.guilty = self.commit("Look @prices up on the `shelf`", BAD)
        self.commit("Tidy")
        self.git("switch", "-q", "main")
        self.commit("Something else")
        self.git("merge", "-q", "--no-ff", "-m", "Merge pull request #12 from a/faster", "faster")
        self.release("1.1", "2025-02-01")
        self.release("1.2", "2025-03-01")

        self.fix = self.commit("Add prices up again (#15)", GOOD)
        self.release("1.3", "2025-04-01")

    def git(self, *words):
        return git(self._project.root, *words).strip()

    def commit(self, subject, code=None):
        if code:
            self._project.write("shop/__init__.py", code)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def state(self):
        """What a search must leave as it is."""
        changed = self.git("status", "--porcelain", "--untracked-files=no")
        return changed, self.git("show-ref", "--head"), self.git("reflog")

    def release(self, version, day):
        self._project.write("pyproject.toml", PYPROJECT.format(version=version))
        self.commit(f"Release {version}")
        self.git("tag", f"v{version}")
        code = (self._project.root / "shop/__init__.py").read_text()
        self._index.add("shop", version, code, day=day)
