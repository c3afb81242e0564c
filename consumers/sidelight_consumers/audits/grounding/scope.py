"""Whether a call has anything to be grounded in. Most traffic has not."""

import re

from sidelight_consumers.audits.grounding.claims import CALCULATION, FRAMING, Claim
from sidelight_consumers.audits.grounding.context import Context, after_label, edges
from sidelight_consumers.audits.grounding.cues import cue
from sidelight_consumers.audits.grounding.numbers import COMPUTED
from sidelight_consumers.text.context import TOOL_ROLES
from sidelight_consumers.text.passages import Passage
from sidelight_consumers.text.words import content_stems

_TASKS = {
    "fiction or play": cue("fiction"),
    "a translation": cue("translation"),
    "code": cue("code"),
}
_BINDING, _OWN_WORK, _PERSONAL = cue("binding"), cue("own_work"), cue("personal")
_NOTHING_FOUND, _QUANTITATIVE = cue("nothing_found"), cue("quantitative")
_POLITE = re.compile(
    r"(?:(?:please|now|ok|hi|(?:can|could|would) you|help me|i want you to)\W{1,2}){0,3}", re.I
)
_BOOKKEEPING = re.compile(
    r"query: .*|took[\w ]*: .*|[\w ]*(?:count|total|hits): 0|(?:status|success): (?:ok|success|true|200)"
)
_CODE = re.compile(
    r"^(?:```|def |import |return |const |function |#include)|[;{}]$|\w\([^()]{0,80}\)+:?$"
)
_CHAT = cue("chat")
_OWN_WORDS = 700
"""A user's message up to this long is taken to be typed, not pasted."""


def free_task(context: Context) -> str | None:
    """What the request asks for, if its answer is not meant to restate anything."""
    instructions = [p for ps in context.by_message.values() for p in ps[:2] if p.role == "system"]
    users = [ps for ps in context.by_message.values() if ps[0].role == "user"]
    has_tools = any(supplied.role in TOOL_ROLES for supplied in context.supplied)
    # A short follow-up, such as "make it longer", goes on with the task before it.
    follows_up = (
        not has_tools and users and not users[-1][-1].text.endswith("?") and len(users[-1]) < 3
    )
    asked = [
        p
        for own in users[-2 if follows_up else -1 :]
        for p in (own if len(own) <= 4 else (*own[:2], own[-1]))
    ]
    for passage in (*instructions, *asked):
        for text in (passage.text, after_label(passage.text)):
            polite = _POLITE.match(text)
            for task, pattern in _TASKS.items():
                if pattern.match(text, polite.end() if polite else 0):
                    return task
    return None


def is_small_talk(context: Context, claims: list[Claim]) -> bool:
    said = " ".join(passage.text for passage in context.question)
    left = content_stems(_CHAT.sub("", said)) - FRAMING
    if not _CHAT.search(said) or len(left) > 1 or left & context.in_facts:
        return False
    stated = {
        word.stem for claim in claims if claim.nature == "statement" for word in claim.telling
    }
    return len(stated & context.in_facts) < 2 and not any(claim.quantities for claim in claims)


def material_of(context: Context) -> list[Passage]:
    """The passages that state something an answer could rest on."""
    material = []
    for passages in context.by_message.values():
        is_typed = passages[0].role == "user" and passages[-1].span[1] <= _OWN_WORDS
        is_typed = is_typed and not any(_BINDING.search(p.text) for p in edges(passages))
        facts = [
            passage
            for passage in passages
            if passage.stems
            and passage not in context.requests
            and not (is_typed and _PERSONAL.search(passage.text))
        ]
        if len(facts) <= 4:
            facts = [passage for passage in facts if not _says_nothing(passage)]
        if passages[0].role in TOOL_ROLES or sum(len(passage.words) for passage in facts) >= 4:
            material += facts
    return material


def _says_nothing(passage: Passage) -> bool:
    """It reports an empty retrieval."""
    if passage.field and _BOOKKEEPING.fullmatch(passage.reading):
        return True
    return len(passage.words) <= 12 and bool(_NOTHING_FOUND.search(after_label(passage.reading)))


def why_unbound(context: Context, material: list[Passage], claims: list[Claim]) -> str | None:
    """Why the answer need not keep to the material, or None if it must."""
    is_fetched = any(
        p.role in TOOL_ROLES and p.message > context.last_user_message for p in material
    )
    framing = [p for passages in context.by_message.values() for p in edges(passages)]
    binders = {p.role for p in framing if _frames(p, context) and _BINDING.search(p.text)}
    from_app = [passage for passage in material if passage.role != "user"]
    if is_fetched or binders - {"user"} or (binders and len(from_app) < len(material)):
        return None
    last = context.by_message.get(context.last_user_message, [])
    if sum(bool(_CODE.search(passage.text)) for passage in last) * 4 >= len(last) > 1:
        return "the request is about code"
    if not from_app:
        if any(_OWN_WORK.search(p.text) for p in edges(last) if _frames(p, context)):
            return "the request is for the model's own ideas or judgement"
        if _is_worked_problem(context, material, claims):
            return "the request is a problem to work out, which `arithmetic` and `reasoning` check"
    held = {stem for passage in material for stem in passage.stems}
    asked = {stem for passage in context.question for stem in passage.stems} - FRAMING
    said = {w.stem for claim in claims if claim.nature == "statement" for w in claim.telling}
    drawn = len(said & held) / (len(said) or 1)
    on_topic = len(asked & held) / (len(asked) or 1)
    is_document = len(held) >= 80 and not from_app
    if (
        drawn >= (0.2 if binders else 0.5)
        or (on_topic >= 0.5 and drawn >= 0.2)
        or (is_document and drawn >= 0.25)
    ):
        return None
    if (binders or not said) and on_topic >= 0.3:
        return None
    return "neither the question nor the answer draws on what the prompt supplies"


def _frames(passage: Passage, context: Context) -> bool:
    """It is a request, or a short line that opens or closes a message, such as a label."""
    own = context.by_message[passage.message]
    is_outermost = passage in (own[0], own[-1])
    is_labelled = after_label(passage.text) != passage.text
    return passage in context.requests or is_labelled or is_outermost


def _is_worked_problem(context: Context, material: list[Passage], claims: list[Claim]) -> bool:
    if any(CALCULATION.search(claim.text) for claim in claims):
        return True
    if material[-1].span[1] > 2 * _OWN_WORDS:
        return False
    asked = " ".join(passage.text for passage in context.question)
    numbers = sum(q.dimension != "date" for p in context.all for q in p.quantities)
    is_sum = numbers >= 3 or (numbers == 2 and COMPUTED.search(asked))
    return bool(is_sum and _QUANTITATIVE.search(asked))
