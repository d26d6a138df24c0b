"""From the words of a command to cells."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.errors import BadInput, suggest
from harness.model.case.axis import package_names
from harness.model.case.definition import Block, Case, Cell, Matrix
from harness.model.case.expand import Choices, World, expand
from harness.model.case.selector import Selector, clean_test
from harness.record import replace
from harness.workspace.arguments import parse_axes, split_words
from harness.workspace.cases.bare_script import is_script
from harness.workspace.cases.reader import check_local, check_script, with_requirements
from harness.workspace.root import Workspace

# Axes as they were typed on a command line: [("numpy", "1.19,1.20")].
Pairs = Sequence[tuple[str, str]]

# What a night adds to each case's own cells, in a workspace with no `matrices/nightly.yaml`.
_NEWEST_RELEASE = Matrix((Block({"subject": ("latest",)}, "the newest release"),))


def plan(
    workspace: Workspace,
    world: World,
    words: Sequence[str],
    tags: Sequence[str] = (),
    symptom: Sequence[str] = (),
) -> list[Cell]:
    asked = split_words(words)
    cases = choose_cases(workspace, asked.cases, tags, asked.axes, symptom)
    matrix = None
    matrix_choices = []
    if asked.matrix:
        matrix = workspace.matrix(asked.matrix)
        matrix_choices = [block.axes for block in matrix.blocks]

    packages: set[str] = set()
    for choices in matrix_choices:
        packages.update(package_names(choices))
    for case in cases:
        packages.update(case.packages)
    overrides = parse_axes(asked.axes, packages)

    cells: list[Cell] = []
    for case in cases:
        cells += expand(prepared(case, *matrix_choices, overrides), world, matrix, overrides)
    if not cells:
        raise BadInput("`exclude` leaves no cell to run. Loosen it, or choose other axes.")
    return cells


def plan_night(
    workspace: Workspace, world: World, words: Sequence[str], tags: Sequence[str] = ()
) -> list[Cell]:
    """Each case's own cells, and those of `matrices/nightly.yaml`."""
    asked = split_words(words)
    if asked.axes or asked.matrix:
        raise BadInput("the night takes no axes. Put them in matrices/nightly.yaml.")
    extra = _NEWEST_RELEASE
    if "nightly" in workspace.matrix_names():
        extra = workspace.matrix("nightly")

    cells: dict[str, Cell] = {}
    for case in choose_cases(workspace, asked.cases, tags):
        if not case.nightly:
            continue
        case = prepared(case, *(block.axes for block in extra.blocks))
        extra_for_case = replace(extra, exclude=extra.exclude + case.matrix.exclude)
        for cell in expand(case, world) + expand(case, world, extra_for_case):
            cells.setdefault(cell.id, cell)
    if not cells:
        raise BadInput("every case has 'nightly: false', so the night has nothing to run.")
    return list(cells.values())


def choose_cases(
    workspace: Workspace,
    names: Sequence[str],
    tags: Sequence[str] = (),
    pairs: Pairs = (),
    symptom: Sequence[str] = (),
) -> list[Case]:
    """The named cases, or else all; and of those, the ones with any of the tags."""
    distinct = {}
    for name in names or workspace.case_names():
        case = workspace.case(name, pairs, symptom)
        distinct[Path(name).resolve() if is_script(name) else case.folder, case.name] = case
    cases = list(distinct.values())
    if not cases:
        raise BadInput(f"{workspace.root} has no case yet. Start one with `repro new NAME`.")
    if len({case.name for case in cases}) < len(cases):
        fix = "Run them one at a time, or rename a folder."
        raise BadInput(f"two of these cases have the same name. {fix}")

    known_tags = set[str]().union(*(case.tags for case in cases))
    for tag in tags:
        if tag not in known_tags:
            raise BadInput(f"no case has the tag '{tag}'. {suggest(tag, known_tags)}")
    return [case for case in cases if has_any_tag(case, tags)]


def has_any_tag(case: Case, tags: Sequence[str]) -> bool:
    """Whether a case has one of the tags. With no tags, every case is wanted."""
    return not tags or any(tag in case.tags for tag in tags)


def prepared(case: Case, *many: Choices) -> Case:
    """For values from a matrix file or a command line. A case's own are checked on reading."""
    for choices in many:
        _check_values(case, choices)
    return with_requirements(case, many)


def _check_values(case: Case, choices: Choices) -> None:
    has_checkout = "checkout" in case.base or "checkout" in choices
    knows_all_scripts = not case.draft and not has_checkout
    for key, values in choices.items():
        for value in filter(None, values):
            try:
                if key == "script" and knows_all_scripts:
                    check_script(value, case.contents)
                check_local(key, value, case.folder)
            except ValueError as error:
                raise BadInput(f"{case.name}: {key}={value}: {error}") from None


def keep_only(cells: list[Cell], only: Sequence[str]) -> list[Cell]:
    """The cells that match each `--only AXIS=VALUE`."""
    if not only:
        return cells
    words = split_words(only)
    if words.cases or words.matrix:
        wrong = words.cases[0] if words.cases else "matrix="
        raise BadInput(f"--only takes AXIS=VALUE, not '{wrong}'.")
    selector = Selector(parse_axes(words.axes, _packages_named(cells), clean_test))
    kept = [cell for cell in cells if selector.matches(cell.axes, cell.case.subject_key)]
    if not kept:
        raise BadInput(f"no cell matches --only {' '.join(only)}. `repro plan` lists the cells.")
    return kept


def _packages_named(cells: Iterable[Cell]) -> set[str]:
    names: set[str] = set()
    for cell in cells:
        names.update(package_names(cell.axes), cell.case.packages)
    return names


def case_and_axes(
    workspace: Workspace, words: Sequence[str], symptom: Sequence[str] = (), more: Pairs = ()
) -> tuple[Case, Pairs]:
    """The one case that a command names, and its axes. `more` are the axes of an option."""
    asked = split_words(words)
    if len(asked.cases) != 1 or asked.matrix:
        has_cases = (workspace.root / "cases").is_dir()
        hint = suggest("", workspace.case_names()) if has_cases else "Name a script."
        raise BadInput(f"this command takes one case, and no matrix. {hint}")
    return workspace.case(asked.cases[0], [*asked.axes, *more], symptom), asked.axes


def one_cell(case: Case, world: World, pairs: Pairs) -> Cell:
    """The base, with these axes laid over it."""
    overrides = parse_axes(pairs, case.packages)
    cells = expand(prepared(case, overrides), world, Matrix((Block(overrides),)))
    if len(cells) != 1:
        problem = f"these axes give {len(cells)} cells, and this command takes one"
        raise BadInput(f"{problem}. Give each axis one value.")
    return cells[0]


def shard(cells: Sequence[Cell], number: int, count: int) -> list[Cell]:
    """Shard `number` of `count`, from 1.

    It depends on the cells alone, and never splits an environment. Each environment, the largest
    first, goes to the shard that has least so far.
    """
    sizes = Counter(cell.environment for cell in cells)
    largest_first = sorted(sizes, key=lambda environment: (-sizes[environment], environment))
    loads = [0] * min(count, len(sizes))
    mine = set()
    for environment in largest_first:
        lightest = loads.index(min(loads))
        loads[lightest] += sizes[environment] + 1  # its install weighs as much as a cell
        if lightest + 1 == number:
            mine.add(environment)
    return [cell for cell in cells if cell.environment in mine]
