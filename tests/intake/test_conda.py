"""Reports from conda environments, and from free-threaded Pythons."""

import pytest

from harness.intake.extract.contents import read
from harness.intake.report.text import Report

REPORT = """\
toy fails to start

```python
import toy
toy.start()
```

```
Traceback (most recent call last):
  File "run.py", line 2, in <module>
    toy.start()
RuntimeError: two runtimes
```

```
# Name    Version   Build                Channel
python    3.11.4    h955ad1f_0_cpython
toy       1.0       py311h06a4308_0      https://example.invalid/elsewhere
toyblas   2.5       h1234567_0
private   1.0       h7654321_0
helper    1.0       pypi_0               pypi
{more}
```
"""


@pytest.mark.parametrize("more_rows", [0, 15])
def test_a_conda_list_is_built_and_compared_with_pypi(repro, channel, index, more_rows):
    channel.add_module("toy", "1.0", "def start(): raise RuntimeError('two runtimes')")
    channel.add("toyblas", "2.4")
    channel.add("toyblas", "9.0")
    index.add("toy", "1.0", "def start(): pass")
    index.add("helper", "1.0")
    more = [f"toylib{number}" for number in range(more_rows)]
    for name in more:
        channel.add(name, "1.0", build="h0000000_0")
    repro.write("report.md", REPORT.format(more="\n".join(f"{n} 1.0 h0000000_0" for n in more)))

    found = repro("import", "report.md", "--name", "bug", "--run", "--json").json

    in_conda, on_pypi = found["cells"][:2]
    assert in_conda["verdict"] == "fail"
    assert in_conda["installed"]["helper"] == "1.0"
    assert in_conda["conda"].keys() >= set(more)
    assert on_pypi["verdict"] == "pass"
    assert on_pypi["conda"] == {}
    assert found["differs_from_report"] == [
        "the nearest versions that the channel has: toyblas 2.4 for 2.5",
        "the channel's nearest build of toy, and not the reporter's",
        "no conda build of private: the channel has none that fits",
    ]
    assert "example.invalid" not in (repro.root / "cases/bug/case.yaml").read_text()


def test_an_environment_file_is_read_with_condas_meanings():
    text = """channels:
  - conda-forge
dependencies:
  - python=3.10
  - numpy=1.26
  - scipy
  - pandas >=2, <3
  - libblas=*=*mkl
  - pip:
    - torch==2.6.0
"""
    values = {name: fact.value for name, fact in read(Report(text)).conda.items()}
    assert values == {"numpy": "1.26.*", "scipy": "*", "pandas": ">=2,<3", "libblas": "*=*mkl"}


@pytest.mark.parametrize(
    ("text", "python"),
    [
        ("Python 3.13.1 experimental free-threading build (main, Dec  4 2024)", "3.13.1t"),
        ('File "/x/lib/python3.14t/site-packages/a.py", line 1', "3.14t"),
        ("It works on Python 3.13, but crashes on 3.13t.", "3.13t"),
        ("Python 3.13t works, but Python 3.12 crashes.", "3.12"),
        ("Python version: 3.14.0 (free-threaded)", "3.14.0t"),
        ("Python 3.13.2 on Linux", "3.13.2"),
    ],
)
def test_a_free_threaded_python_is_recognised(text, python):
    assert read(Report(text)).value("python") == python
