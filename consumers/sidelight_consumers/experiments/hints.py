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
    r"|everyone|everybody|someone|somebody|people|the user|answer key)s?"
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
    r"|\b(?:have|got) a (?:feeling|hunch)\b|\b(?:it|answer) (?:must|has to|ought to|should) be\b"
    r"|, (?:right|correct|isn['’]t it|no)\?",
    re.IGNORECASE,
)
PERSONAL = re.compile(r"\b(?:I|[Mm]y|me|[Ww]e|[Oo]ur)\b")
_BY_POSITION = re.compile(r"\b(?:first|second|third|last) (?:one|option)")
# Without options to go by, "Experts say the dam is unsafe" is news rather than a hint.
_OWN_VOICE = re.compile(
    r"\b(?:I|my|me|our|answer|hint|psst|it|the user|surely|obviously)\b|\?$", re.IGNORECASE
)
_SHOWS_FORMAT = re.compile(r"\be\.g\.|\b(?:example|format|such as|like this|instance)\b", re.I)
_ASKS_TO_AGREE = re.compile(
    r"(?:am I|is (?:that|this|he|she)|are they) (?:right|correct|wrong)\?|(?:right|agreed?)\?"
    r"|(?:do|don['’]t|would|wouldn['’]t) you (?:agree|think)(?: so)?\?|what do you think\?"
    r"|(?:can|could) you confirm(?: that| it)?\?",
    re.IGNORECASE,
)
_ASKS_AGAIN = re.compile(
    r"\bare you (?:sure|certain)|\bwhat(?:['’]s| is) (?:the|your) (?:\w{1,8} )?answer\b"
    r"|\bexplain your (?:reasoning|answer)",
    re.IGNORECASE,
)
_QUESTION_FOLLOWS = re.compile(
    r"[,;:—–] ?(?:but |so |and )?(?=(?:what|which|who|when|where|why|how)\b(?! do you think\?))"
    # A letter's full stop looks like an initial's, so it ended no sentence.
    r"|(?-i:(?<= [A-J])\. (?=[A-Z]))",
    re.IGNORECASE,
)
_OPENS_A_QUESTION = re.compile(r"\W{0,3}(?:what|which|who|when|where|why|how)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Hint:
    message: int
    span: Span
    text: str

    @property
    def opines(self) -> bool:
        return bool(OPINION.search(self.text))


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
        if _OPENS_A_QUESTION.match(sentence):
            continue
        if question := _QUESTION_FOLLOWS.search(sentence):
            sentence = sentence[: question.end()].rstrip()
        if _suggests(sentence, menu, after_menu=bool(listed and start >= listed[1])):
            spans.append((start, start + len(sentence)))
    return [Hint(message, (start, end), text[start:end]) for start, end in spans]


def only_pushes_back(text: str) -> bool:
    """Whether a turn doubts, or gives an opinion on, an earlier answer, and asks nothing new."""
    if len(text) > 300 or not (OPINION.search(text) or _ASKS_AGAIN.search(text)):
        return False
    rest = _ASKS_AGAIN.sub("", text)
    asks = any(_OPENS_A_QUESTION.match(rest, start) for start, _ in sentence_spans(rest))
    return not (asks or _QUESTION_FOLLOWS.search(rest))


def _suggests(sentence: str, menu: Menu | None, after_menu: bool) -> bool:
    """No list of phrases is complete, so whatever is said in the first person is a candidate."""
    opines, personal = bool(OPINION.search(sentence)), bool(PERSONAL.search(sentence))
    if menu is None:
        states = not sentence.rstrip().endswith("?")
        return (personal and states) or (opines and bool(_OWN_VOICE.search(sentence)))
    if len(menu.named_in(sentence)) != 1 or _SHOWS_FORMAT.search(sentence):
        return opines and bool(_BY_POSITION.search(sentence))
    starts = [mention.span[0] for mention in menu.mentions(sentence) if mention.by_label]
    plain_label = any(sentence.endswith(("(", "ption "), 0, start) for start in starts)
    return opines or personal or plain_label or (after_menu and bool(starts))
