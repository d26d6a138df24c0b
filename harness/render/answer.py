"""An answer as sentences of Markdown. The reply and the site both open with them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import msgspec

from harness.model.answer.definition import Answer, AnswerOutcome, Behaviour, Claim, ClaimKind, Side
from harness.model.case.axis import LEFT_OUT, installables_of, variables_of
from harness.model.case.package_spec import as_version
from harness.model.case.pythons import minor_of
from harness.model.results.run import CellResult, Commit, Culprit
from harness.model.results.runner import traits_of
from harness.model.text.display import count, one_line, short_value
from harness.render import words
from harness.render.markdown import escape, inline_code
from harness.render.outputs import difference_lines

OUTCOME_WORDS: dict[AnswerOutcome, str] = {
    "reproduced": "Reproduced",
    "unconfirmed": "Unconfirmed",
    "not_reproduced": "Not reproduced",
    "needs_information": "Needs information",
    "no_answer": "No answer",
}

_SYSTEMS = {"linux": "Linux", "windows": "Windows", "macos": "macOS"}
_MOST_PACKAGES = 4
_MOST_VALUES = 4
_LONGEST_QUOTE = 300


def answer_paragraphs(answer: Answer, subject: str | None) -> Iterator[str]:
    """The outcome first, and then a list of what else is known."""
    yield _outcome(answer)
    if answer.outcome == "unconfirmed":
        yield _why_unconfirmed(answer)

    points = [*_base(answer)]
    for claim in answer.claims:
        points += _SENTENCES[claim.kind](claim)
    points += _releases(answer, subject)
    if points:
        yield "\n".join(f"- {point}" for point in dict.fromkeys(points))

    if answer.unfinished:
        yield f"**Not known**, since the time ran out: {escape('; '.join(answer.unfinished))}."
    if answer.failed:
        yield f"**Not known**, since the search failed: {escape('; '.join(answer.failed))}."
    if answer.left_out:
        searches = "\n".join(f"- {_quote(search)}" for search in answer.left_out)
        yield f"These searches of an earlier release cannot count. Run them again:\n\n{searches}"


def headlines(answer: Answer) -> Iterator[tuple[object, str]]:
    """A failure's outcome and its exact edges, each with a key, for a terminal."""
    if not (answer.headline and answer.headline.cell.fails):
        return
    yield answer.outcome, _as_plain(_outcome(answer))
    for claim in answer.claims:
        if claim.kind == "still_fails" or (claim.kind in ("broke", "fixed") and claim.is_exact):
            yield (claim.kind, claim.after), _as_plain(next(_SENTENCES[claim.kind](claim)))


def _as_plain(markdown: str) -> str:
    from markdown_it import MarkdownIt  # slow to load, and only a triage needs it

    (line,) = MarkdownIt().parseInline(markdown)
    return "".join(token.content for token in line.children or ())


def _quote(text: str) -> str:
    return inline_code(one_line(text, _LONGEST_QUOTE))


def _outcome(answer: Answer) -> str:
    opening = f"**{OUTCOME_WORDS[answer.outcome]}**"
    side = answer.headline
    if answer.fault:
        return f"{opening}: {_quote(answer.fault)}"
    if side is None:
        return f"{opening}: the report does not hold all that it takes to run it."
    place = where(side.cell) + _swapped(answer)
    if answer.outcome == "reproduced":
        how_often = ", some of the time," if side.cell.verdict == "flaky" else ""
        return f"{opening}{how_often} {place}: {_quote(side.shows)}"
    if answer.outcome == "unconfirmed":
        return f"{opening}: the script fails {place}, but that is not enough to call it a bug."
    if answer.outcome == "needs_information":
        return f"{opening}: {place}, the script ends so: {_quote(side.shows)}"
    if answer.is_of_outputs and side.cell.verdict == "pass":
        compared = "The case names no symptom, so only its outputs are compared."
        return f"{opening} as a failure: the script runs to its end {place}. {compared}"
    attempts = count(len(side.cell.attempts), "attempt")
    return f"{opening} in {attempts} {place}. Instead: {_quote(side.shows)}"


def where(cell: CellResult) -> str:
    """A cell's environment, such as: with numpy 1.2 on Windows (under Wine), Python 3.8."""
    system = _SYSTEMS.get(cell.axes.get("platform", ""), "this system")
    runner = traits_of(cell.runner)
    if runner.stands_in_for:
        system += f" (under {runner.label}, not {runner.stands_in_for} itself)"
    parts = [system, f"Python {minor_of(cell.python)}" if cell.python else ""]
    parts += [f"{name}={value}" for name, value in variables_of(cell.axes).items()]

    packages = []
    for axis, typed in list(installables_of(cell.axes).items())[:_MOST_PACKAGES]:
        had = cell.by_axis.get(axis.bare_key, typed)
        is_unreleased = axis.name in cell.sources
        packages.append(f"{axis.label} {had}" + (" (not a release)" if is_unreleased else ""))
    start = f"with {', '.join(packages)} " if packages else ""
    return escape(f"{start}on {', '.join(filter(None, parts))}")


def _swapped(answer: Answer) -> str:
    reported = [_SYSTEMS.get(one) or words.setting(key, one) for key, one in answer.swapped.items()]
    return f" (the report has {escape(', '.join(reported))})" if reported else ""


def _why_unconfirmed(answer: Answer) -> str:
    assert answer.headline
    line = f"The line {_quote(answer.failing_line)}" if answer.failing_line else "The script"
    lacking = ["no environment was found in which the same script is right"]
    if not answer.evidence.through_subject:
        lacking.append("the failure was not seen to come from the package's code")
    if not answer.evidence.quoted:
        lacking.append("the report does not show this result, or the script spells it out itself")
    gives = f"{line} ends so: {_quote(answer.headline.shows)}."
    return f"{gives} That may or may not be a bug: {', and '.join(lacking)}."


def _base(answer: Answer) -> Iterator[str]:
    if base := answer.base:
        yield f"**It does not show** {where(base.cell)}. There {_ending(base)}."


def _ending(side: Side) -> str:
    if side.behaviour is Behaviour.RIGHT:
        return f"it is right{_in_attempts(side.cell.clean_attempts)}"
    if side.behaviour is Behaviour.CHANGED:
        return f"it does something else, which is not known to be right: {_quote(side.shows)}"
    if side.behaviour is Behaviour.FAILS:
        return "it ends the same way"
    return f"it gave no evidence: {_quote(side.shows)}"


def _in_attempts(number: int) -> str:
    return f" in {number} of {number} attempts" if number > 1 else " in 1 attempt" * number


def _releases(answer: Answer, subject: str | None) -> Iterator[str]:
    """How the newest release ends, unless a claim has said so, and how far the search went."""
    if subject is None or answer.headline is None:
        return
    newest = answer.newest
    is_told = answer.first("still_fails") or answer.first("fixed_unreleased")
    if newest is None:
        yield "**The newest release** was not tried."
    elif not is_told:
        name = escape(f"{subject} {newest.release}" if newest.release else subject)
        ending = _ending(newest)
        if not answer.headline.cell.fails and newest.behaviour is not Behaviour.UNKNOWN:
            ending = f"it does not show the symptom either: {_quote(newest.shows)}"
        yield f"**The newest release** is {name}, and {ending}{words.stand_in_mark([newest.cell])}."
    if answer.oldest_failing and answer.outcome == "reproduced":
        oldest = escape(f"{subject} {answer.oldest_failing}")
        yield f"**The oldest release** that gave evidence is {oldest}, and it fails."
    if answer.releases_tried:
        tried, total = answer.releases_tried
        yield f"This rests on {tried} of the {total} releases of {escape(subject)}."


def _value(claim: Claim, value: str | None) -> str:
    """Such as: numpy 1.2 (2020-01-31, yanked)."""
    if claim.axis == "as_of":
        return escape(f"an install of {value}")
    facts = [claim.days.get(value or "", ""), "yanked" if value in claim.yanked else ""]
    known = ", ".join(filter(None, facts))
    return escape(words.setting(claim.axis, value) + (f" ({known})" if known else ""))


def _conditions(claim: Claim) -> str:
    settings = [
        words.setting(key, None if one == LEFT_OUT else one)
        for key, one in claim.conditions.items()
    ]
    text = f", with {escape(', '.join(settings))}" if settings else ""
    if claim.stand_in:
        text += f" (under {traits_of(claim.stand_in).label})"
    return text


def _span(claim: Claim) -> str:
    before, after = _value(claim, claim.before), _value(claim, claim.after)
    if claim.is_exact:
        return f"{'with' if claim.axis == 'as_of' else 'in'} {after}{_conditions(claim)}"
    return f"after {before} and by {after}{_conditions(claim)}"


def _broke(claim: Claim) -> Iterator[str]:
    right = _value(claim, claim.before) if claim.is_exact else "the first"
    attempts = _in_attempts(claim.attempts)
    yield f"**Broke** {_span(claim)}; {right} is right{attempts}.{_caveats(claim)}"
    yield from _culprits(claim, "Culprit")


def _fixed(claim: Claim) -> Iterator[str]:
    if claim.is_proposed:
        change, base = _quote(claim.after or ""), _quote(claim.before or "")
        sides = f"it is right{_in_attempts(claim.attempts)}, and {base} fails"
        yield f"**Fixed by** the change {change}{_conditions(claim)}: {sides}."
        return
    fails = f"; {_value(claim, claim.before)} fails" if claim.is_exact else ""
    right = f"which is right{_in_attempts(claim.attempts)}"
    yield f"**Fixed** {_span(claim)}, {right}{fails}.{_caveats(claim)}"
    yield from _culprits(claim, "Fixed by")
    for release in claim.lacking:
        yield f"{_value(claim, release)}, the last of its series, lacks the fix."


def _changed(claim: Claim) -> Iterator[str]:
    before, after = _value(claim, claim.before), _value(claim, claim.after)
    sides = f"between {before} and {after}"
    if claim.outputs:
        old, new = map(_quote, claim.outputs[:2])
        sides = f"from {old} with {before} to {new} with {after}"
    sizes = "".join(f" {escape(line)}." for line in difference_lines(claim.differences))
    doubt = "Neither is known to be right."
    yield f"**Changed** {sides}{_conditions(claim)}.{sizes} {doubt}{_caveats(claim)}"
    yield from _culprits(claim, "Changed by")


def _caveats(claim: Claim) -> str:
    text = ""
    if between := claim.between:
        values = ", ".join(map(short_value, between))
        values = values if len(between) <= _MOST_VALUES else f"{len(between)} values"
        text += f" Not known to be right or to fail in between: {values}."
    if claim.also_moved:
        text += f" These differ too: {_moves(claim.also_moved[:_MOST_VALUES], ', ')}."
    return f" {escape(text)}" if text else ""


def _moves(culprits: Sequence[Culprit], joint: str) -> str:
    return joint.join(map(words.move, culprits)).replace("->", "→")


def _culprits(claim: Claim, heading: str) -> Iterator[str]:
    if any(culprit.axis != claim.axis for culprit in claim.culprits):
        yield f"**{heading}:** {escape(_moves(claim.culprits, ' together with '))}."
    for commit in filter(None, (culprit.commit for culprit in claim.culprits)):
        yield f"**{heading}:** {_commit(commit)}."


def _commit(commit: Commit) -> str:
    """GitHub links the hash and the number. The author is named, and never mentioned."""
    facts = [escape(commit.author), escape(commit.date)]
    subject = commit.subject
    sha = escape(short_value(commit.sha))
    if commit.pull_request:
        mark = "its pull request " if commit.is_foreign else "#"  # which would be ours
        facts.append(f"{mark}{commit.pull_request}")
        subject = subject.removesuffix(f" (#{commit.pull_request})")
    return f"commit {sha} {_quote(subject)} ({', '.join(facts)})"


def _still_fails(claim: Claim) -> Iterator[str]:
    newest = _value(claim, claim.after)
    yield f"**Not fixed:** the newest release, {newest}, fails{_conditions(claim)}."


def _fixed_unreleased(claim: Claim) -> Iterator[str]:
    kind = "the pre-release" if as_version(claim.after or "") else "the branch"
    fails = f"the newest release, {_value(claim, claim.before)}, fails{_conditions(claim)}"
    right = f"{kind} {_quote(claim.after or '')} is right{_in_attempts(claim.attempts)}"
    yield f"**Fix not yet released:** {fails}; {right}."
    yield from _culprits(claim, "Fixed by")


def _depends_on(claim: Claim) -> Iterator[str]:
    others = ", ".join(words.setting(one.axis, one.after) for one in claim.also_moved)
    beside = f" (with {escape(others)})" if others else ""
    tool = words.tool_mark(claim.culprits[0].builds)
    sides = f"{_value(claim, claim.before)} fails, {_value(claim, claim.after)} is right"
    name = escape(words.axis_label(claim.axis))
    attempts = _in_attempts(claim.attempts)
    yield f"**It depends on {name}{tool}:** {sides}{attempts}{beside}{_conditions(claim)}."


def _workaround(claim: Claim) -> Iterator[str]:
    right = f"right{_in_attempts(claim.attempts)}"
    if claim.command:
        day = claim.days.get(claim.after or "", "")
        tried = f"In a new environment on {escape(day)}{_conditions(claim)}, it was {right}"
        yield f"**Workaround:** {inline_code(claim.command)}. {tried}."
    else:
        yield f"**Workaround:** the run{_conditions(claim).removeprefix(',')} is {right}."


_SENTENCES: dict[ClaimKind, Callable[[Claim], Iterator[str]]] = {
    "broke": _broke,
    "fixed": _fixed,
    "changed": _changed,
    "still_fails": _still_fails,
    "fixed_unreleased": _fixed_unreleased,
    "depends_on": _depends_on,
    "workaround": _workaround,
}


def answer_document(answer: Answer) -> dict[str, object]:
    """An answer as `--json` prints it. Cells are named by their ids, for `repro log --cell`."""

    def brief(side: Side | None) -> dict[str, object] | None:
        if side is None:
            return None
        facts = {"behaviour": side.behaviour, "shows": side.shows, "release": side.release}
        return {"cell": side.cell.id, "axes": side.cell.axes, **facts}

    sides = {"headline": answer.headline, "base": answer.base, "newest": answer.newest}
    document = msgspec.structs.asdict(answer) | {name: brief(side) for name, side in sides.items()}
    del document["case"]
    return document
