"""Splitting a run with `--shard`, and joining the parts with `repro merge`."""

import itertools
import shutil

from hypothesis import given, strategies as st

from harness.engine.runs.selection import shard
from harness.model.case.definition import Case, Cell


def ids(cells):
    return sorted(cell.id for cell in cells)


def environments(cells):
    return {cell.axes["packages.x"] for cell in cells}


@given(
    pairs=st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), unique=True, max_size=40),
    count=st.integers(1, 6),
    chance=st.randoms(),
)
def test_shards_cover_each_cell_once_and_split_no_environment(pairs, count, chance):
    case = Case("c", "t")
    cells = [Cell(case, {"packages.x": str(x), "env.N": str(n)}) for x, n in pairs]
    shards = [shard(cells, number, count) for number in range(1, count + 1)]
    assert ids(itertools.chain(*shards)) == ids(cells)

    builds = sum(len(environments(part)) for part in shards)
    assert builds == len(environments(cells))

    shuffled = chance.sample(cells, len(cells))
    assert ids(shard(shuffled, 1, count)) == ids(shards[0])


def test_merge(repro, index):
    for number in range(3):
        index.add("lib", f"1.{number}")
    repro.case("import lib; print(lib.VERSION)", matrix=[{"packages": {"lib": "1.0..1.2"}}])
    files = []
    for part in ("1/3", "2/3", "3/3"):
        run_id = repro.run("--shard", part).json["id"]
        files.append(repro.root / "reports/runs" / run_id / "run.json")

    done = repro("merge", "--json", *files)
    assert done.code == 0
    assert [repro.log(cell) for cell in done.cells] == ["1.0\n", "1.1\n", "1.2\n"]

    without_its_folder = shutil.copy(files[2], repro.root / "alone.json")
    done = repro("merge", "--json", files[0], files[0], without_its_folder)
    assert done.code == 1
    assert len(done.cells) == 2
    assert "2/3 is missing" in done.err
    assert "1/3 is doubled" in done.err

    skipped = repro.run("--budget", "0s").json["id"]
    assert repro("merge", "--json", skipped, *files).verdicts == ["pass"] * 3
