"""What the words before a block say of it: good, bad or a workaround, and its file's name."""

from __future__ import annotations

import re
from collections.abc import Sequence

from harness.intake.report.blocks.block import Block, Kind, Label
from harness.model.text.source import has_only_expressions
from harness.record import replace

_LONGEST_LEAD = 400

_WORKAROUND = re.compile(
    r"""
      work [ -]? around | temporary [ ] (?: fix | solution ) | as [ ] a [ ] stopgap
    | (?: get | got ) [ ] around | can [ ] be [ ] avoided
    | 解决办法 | 解决方[法案] | 临时 | 绕过 | 规避
    """,
    re.IGNORECASE | re.VERBOSE,
)
_BAD = re.compile(
    r"""
    \b (?: wrong | incorrect | unexpected | actual | instead | but | however | now | bug | buggy
         | fail | crash | break | broke | throw | raise | current | observed )
    | (?: \b not | n't | no [ ] longer ) [ ] (?: work | correct | right )
    | 报错 | 错误 | 崩溃 | 失败 | 实际
    """,
    re.IGNORECASE | re.VERBOSE,
)
_GOOD = re.compile(
    r"""
    \b (?: works? | worked | correct | correctly | right | fine | expect | expected | desired
         | should | could | ideally | before | previously | used [ ] to | succeeds ) \b
    | 正常 | 期望 | 预期 | 应该
    """,
    re.IGNORECASE | re.VERBOSE,
)
_TURN = re.compile(r"\b(?:but|however|instead)\b", re.IGNORECASE)
# "Should not raise" speaks of no failure.
_DENIED_FAILURE = re.compile(r"(?:without|not|n't) (?:fail|crash|break|throw|rais)\w*|不报错")
_ANNOUNCES_OUTPUT = re.compile(
    r"""
    \b (?: outputs? | outcome | results? | says | prints | gives | produces | returns | shows
         | get | got | expected | actual ) \b
    | 输出 | 结果
    """,
    re.IGNORECASE | re.VERBOSE,
)
# ### Expected behavior, or **Expected behavior**
_HEADING = re.compile(r"#{1,6} (?P<hashed>.+)|\*\*(?P<bold>[^*]{1,60})\*\*:?$")
_FILE_NAME = r"(?P<name>\w[\w-]{0,40}\.(?:pyi?|toml|cfg|ini|rst|txt|ya?ml|json|csv)|\.?pylintrc)\b"
# Save this as `totals.py`.
_NAMED_IN_PROSE = re.compile(rf"(?<![\w.-]){_FILE_NAME}")
# # in conf.py
_NAMED_IN_COMMENT = re.compile(rf"(?:#|\.\.) *(?:in |file:? |contents? of )?(?:\S*/)?{_FILE_NAME}")
_HTML = re.compile(r"<!--.{0,1000}?-->|</?(?:details|summary|br|p)>", re.DOTALL)
_SENTENCE_BREAK = re.compile(r"(?<=[.!?。])\s+(?=[^a-z])")


# A workaround of which the reporter says that it is none.
DENIAL = re.compile(
    r"""
      (?: \b not | n't | \b no [ ] longer | \b never | \b neither | \b none [ ] of [ ] \w+ )
      [ ] (?: \w+ [ ] )? (?: help | work | fix | solve | change | avoid | succeed )
    | \b (?: no [ ] (?: luck | avail | effect | difference | success ) | without [ ] success
           | (?: still | also ) [ ] (?: \w+ [ ] )?
             (?: fail | crash | rais | wrong | get | happen | broken )
           | (?: fails | wrong | broken ) [ ] (?: too | as [ ] well )
           | same [ ] (?: error | problem | result ) )
    | 没有?用 | 无效 | 不行 | 仍然 | 还是 | 依然
    """,
    re.IGNORECASE | re.VERBOSE,
)


def labelled(blocks: Sequence[Block]) -> list[Block]:
    result = []
    heading = ""
    paragraph = ""  # the last line of the prose just before
    for block in blocks:
        if block.kind is Kind.PROSE:
            lines = [line.strip() for line in _HTML.sub("", block.text).split("\n") if line.strip()]
            heading = _last_heading(lines) or heading
            is_title = block.line == 1 and len(lines) == 1 and not block.text.strip().endswith(":")
            paragraph = lines[-1][-_LONGEST_LEAD:] if lines and not is_title else ""
            result.append(block)
            continue
        lead = _SENTENCE_BREAK.split(paragraph)[-1]
        label = _label(lead, heading)
        block = replace(block, label=label, lead=lead, filename=_filename(block, paragraph))
        result.append(_as_output_if_announced(block, result))
        paragraph = ""
    return result


def heading_in(line: str) -> str | None:
    found = _HEADING.match(line)
    return (found["hashed"] or found["bold"]) if found else None


def _last_heading(lines: Sequence[str]) -> str | None:
    return next(filter(None, map(heading_in, reversed(lines))), None)


def _label(lead: str, heading: str) -> Label:
    """A finished sentence may speak of anything, so it does not make a block a good one."""
    label = label_of(lead)
    is_finished = lead.endswith((".", "!", "?", "。"))
    if label is Label.GOOD and is_finished:
        label = Label.NONE
    headed = label_of(heading)
    if headed in (Label.GOOD, Label.WORKAROUND) or label is Label.NONE:
        is_general_heading = headed is Label.BAD and "bug" in heading.lower()
        return label if is_general_heading else headed
    return label


def label_of(words: str) -> Label:
    if _WORKAROUND.search(words):
        return Label.WORKAROUND
    _, *afterthoughts = _TURN.split(words)
    if afterthoughts and label_of(afterthoughts[-1]) is Label.GOOD:  # ..., but it should print:
        return Label.GOOD
    if _BAD.search(_DENIED_FAILURE.sub("", words)):
        return Label.BAD
    if _GOOD.search(words):
        return Label.GOOD
    return Label.NONE


def _filename(block: Block, paragraph: str) -> str | None:
    found = _NAMED_IN_COMMENT.match(block.text) or _NAMED_IN_PROSE.search(paragraph)
    return found["name"] if found else None


def _as_output_if_announced(block: Block, earlier: Sequence[Block]) -> Block:
    """Much output parses as Python: `array([1, 2])`, or `sin(x) + 1`."""
    follows_code = any(other.is_python for other in earlier)
    if block.kind is not Kind.CODE or not follows_code:
        return block
    announced = _ANNOUNCES_OUTPUT.search(block.lead) and "print(" not in block.text
    is_result = not any(step.shown for step in block.steps)
    if announced and is_result and has_only_expressions(block.text):
        return replace(block, kind=Kind.OUTPUT, steps=())
    return block
