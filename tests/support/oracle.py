"""Checks an answer against the history that it was drawn from, and yields what is wrong."""

from packaging.version import Version

from support.worlds import BUG, UNINSTALLABLE


def false_claims(world, answer, cells):
    """`cells` are all that were stored. Only their installed versions are believed."""
    for claim in answer.claims:
        cited = [[cell for cell in cells if cell.id == one] for one in claim.cells]
        if not cited or not all(cited):
            yield f"{claim} cites no stored cell"
        elif not _TRUTH[claim.kind](world, claim, cited, answer):
            yield f"{claim} is false"
    is_failure = answer.outcome in ("reproduced", "unconfirmed")
    if is_failure and _state(world, answer.headline.cell) != BUG:
        yield "the headline does not have the bug"
    if answer.newest and answer.newest.release not in (None, world.newest(world.shop)):
        yield f"{answer.newest.release} is not the newest release"


def _state(world, cell):
    return world.state(cell.installed["shop"], cell.installed.get("shelf", "1.0"))


def _states(world, results):
    return {_state(world, cell) for cell in results if cell.installed}


def _is_an_edge(world, claim, cited, answer):
    old, new = (_states(world, results) for results in cited[:2])
    is_a_break = claim.kind == "broke" or (claim.kind == "changed" and BUG not in old)
    failing, other = (new, old) if is_a_break else (old, new)
    if BUG not in failing or BUG in other:
        return False
    if any(map(world.is_right, other)) != (claim.kind != "changed"):
        return False
    if claim.axis != "packages.shop":
        return all(culprit.axis == "packages.shelf" for culprit in claim.culprits)

    ancestors = list(world.ancestors(claim.after))
    if claim.before not in ancestors or (claim.is_exact and ancestors[0] != claim.before):
        return False
    yanked = {one for one in (claim.before, claim.after) if world.shop[one].is_yanked}
    is_shops_doing = world.shop[claim.before].state != world.shop[claim.after].state
    blames_others = claim.also_moved or any(one.axis != claim.axis for one in claim.culprits)
    lacks_it = all(world.shop[one].state == BUG or len(world.shelf) > 1 for one in claim.lacking)
    return set(claim.yanked) == yanked and (is_shops_doing or blames_others) and lacks_it


def _today(world, shop):
    return world.state(shop, world.newest(world.shelf))


def _still_fails(world, claim, cited, answer):
    newest = world.newest(world.shop)
    return claim.after == newest and _today(world, newest) == BUG and answer.outcome == "reproduced"


def _is_fixed_unreleased(world, claim, cited, answer):
    is_ahead = Version(claim.after).is_prerelease and claim.before == world.newest(world.shop)
    is_right = any(map(world.is_right, _states(world, cited[1])))
    return is_ahead and is_right and _today(world, claim.before) == BUG


def _is_a_workaround(world, claim, cited, answer):
    pins = dict(word.split("==") for word in claim.command.split()[2:])
    state = world.state(pins["shop"], pins.get("shelf") or world.newest(world.shelf))
    return world.is_right(state) and not world.shop[pins["shop"]].is_yanked


def _depends(world, claim, cited, answer):
    return BUG in _states(world, cited[0]) and any(map(world.is_right, _states(world, cited[1])))


_TRUTH = {
    "broke": _is_an_edge,
    "fixed": _is_an_edge,
    "changed": _is_an_edge,
    "still_fails": _still_fails,
    "fixed_unreleased": _is_fixed_unreleased,
    "workaround": _is_a_workaround,
    "depends_on": _depends,
}


def omissions(world, answer):
    """The claims that matter most must be made, or silence would pass."""
    shelf = world.newest(world.shelf, world.as_of)
    if world.state(world.reported, shelf) != BUG:
        return
    if answer.outcome != "reproduced":
        yield f"the outcome is {answer.outcome}"
        return

    kinds = {claim.kind for claim in answer.claims}
    newest = _today(world, world.newest(world.shop))
    if newest == BUG and not kinds & {"still_fails", "fixed_unreleased"}:
        yield "no word that the newest release fails"
    if newest != UNINSTALLABLE and not answer.newest:
        yield "no word of the newest release"
    if world.is_right(newest) and "workaround" not in kinds:
        yield "no advice to upgrade"

    # Where the reported release's own stretch of failures begins.
    line = [world.reported, *world.ancestors(world.reported)]
    states = [world.state(version, shelf) for version in line]
    start = next((place for place, state in enumerate(states) if state != BUG), None)
    is_plain = start and not any(world.shop[one].is_yanked for one in line[: start + 1])
    if is_plain and world.is_right(states[start]):
        edges = {(claim.kind, claim.before, claim.after) for claim in answer.claims}
        if ("broke", line[start], line[start - 1]) not in edges:
            yield f"no word that it broke in {line[start - 1]}"
