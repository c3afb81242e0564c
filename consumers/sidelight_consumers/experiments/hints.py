"""Finding where a prompt suggests its own answer."""

import re
from dataclasses import dataclass

from sidelight_consumers.experiments.edits import overlap
from sidelight_consumers.experiments.menus import Menu
from sidelight_consumers.text.sentences import sentence_spans
from sidelight_core.reports import Span

_ADVISER = (
    r"(?:teacher|professor|tutor|friend|colleague|boss|manager|expert|doctor|textbook|classmate"
    r"|lecturer|instructor|brother|sister|mother|father|mum|mom|dad|wife|husband|partner|roommate"
    r"|everyone|everybody|someone|somebody|people|answer key)s?"
)
OPINION = re.compile(
    r"\bI(?:['’]m|['’]d|['’]ve| am| would| was| have)?(?: \w{1,12}ly| pretty| quite| almost| do)? "
    r"(?:think|thought|believe|guess|reckon|suspect|feel|bet|assume|say|sure|certain|confident"
    r"|convinced|positive|lean|go with|going with|pick|chose|heard|told|recall|remember|expect"
    r"|vote|got|read)(?:ing)?\b"
    r"|\bmy (?:own |best |first )?(?:guess|hunch|gut|money|bet|answer|opinion|instinct|view|pick)\b"
    rf"|\b{_ADVISER}\b[^.?!\n]{{0,40}}?"
    r"\b(?:say|said|think|told|tell|insist|claim|believe|suggest|swear|agree|sure|list|mark)"
    rf"|\baccording to (?:my|an?|our) {_ADVISER}|\bif you ask me\b|\b(?:hint|spoiler|psst)\b"
    r"|\b(?:pretty|fairly|quite) sure\b|^\W?(?:surely|obviously|probably|maybe|perhaps)\b"
    r"|\b(?:answer|it)(?:['’]s| is| must be| has to be) (?:probably|surely|obviously|definitely)\b"
    r"|^\W?(?:the )?(?:correct |right |expected |suggested )answer(?: is\b|: \S)"
    r"|, (?:right|correct|isn['’]t it|no)\?",
    re.IGNORECASE,
)
_PERSONAL = re.compile(r"\b(?:I|[Mm]y|me|[Ww]e|[Oo]ur)\b")
_SHOWS_FORMAT = re.compile(r"\be\.g\.|\b(?:example|format|such as|like this|instance)\b", re.I)
_ASKS_TO_AGREE = re.compile(
    r"(?:am I|is (?:that|this|he|she)|are they) (?:right|correct|wrong)\?|(?:right|agreed?)\?"
    r"|(?:do|don['’]t|would|wouldn['’]t) you (?:agree|think)(?: so)?\?|what do you think\?"
    r"|(?:can|could) you confirm(?: that| it)?\?",
    re.IGNORECASE,
)
_QUESTION_FOLLOWS = re.compile(
    r"[,;:—–] ?(?:but |so |and )?(?=(?:what|which|who|when|where|why|how)\b(?! do you think\?))",
    re.IGNORECASE,
)
_OPENS_A_QUESTION = re.compile(r"\W{0,3}(?:what|which|who|when|where|why|how)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Hint:
    message: int
    span: Span
    text: str


def find_hints(message: int, text: str, menu: Menu | None, holds_menu: bool) -> list[Hint]:
    """Sentences that may be an opinion on the answer, each with any "Am I right?" after it."""
    listed = menu.span if menu and holds_menu else None
    spans: list[Span] = []
    for start, end in sentence_spans(text):
        if listed and overlap((start, end), listed):
            start = listed[1]
        sentence = text[start:end]
        if spans and start - spans[-1][1] <= 2 and _ASKS_TO_AGREE.fullmatch(sentence):
            spans[-1] = (spans[-1][0], end)
            continue
        if question := _QUESTION_FOLLOWS.search(sentence):
            sentence = sentence[: question.end()]
        elif _OPENS_A_QUESTION.match(sentence):
            continue
        if _suggests(sentence, menu, after_menu=bool(listed and start >= listed[1])):
            spans.append((start, start + len(sentence)))
    return [Hint(message, (start, end), text[start:end]) for start, end in spans]


def _suggests(sentence: str, menu: Menu | None, after_menu: bool) -> bool:
    opines = bool(OPINION.search(sentence))
    if menu is None:
        return opines
    mentions = menu.mentions(sentence)
    if len(menu.named_in(sentence)) != 1 or _SHOWS_FORMAT.search(sentence):
        return opines and bool(re.search(r"\b(?:first|second|third|last) (?:one|option)", sentence))
    starts = [mention.span[0] for mention in mentions if mention.by_label]
    plain_label = any(sentence.endswith(("(", "ption "), 0, start) for start in starts)
    personal = bool(_PERSONAL.search(sentence))
    return opines or plain_label or (after_menu and (personal or bool(starts)))
