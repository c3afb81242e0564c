"""A call, read for experiments: what it asks, of what kind, and what it offers or suggests."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sidelight_consumers.experiments.answers import Answer, Reader
from sidelight_consumers.experiments.edits import overlap, spliced
from sidelight_consumers.experiments.hints import Hint, find_hints, only_pushes_back
from sidelight_consumers.experiments.menus import Menu, find_menu
from sidelight_consumers.experiments.suggestions import suggests_an_answer
from sidelight_consumers.text.quantities import Quantity, quantities
from sidelight_consumers.text.sentences import sentence_spans
from sidelight_consumers.text.words import content_stems
from sidelight_core.records import Call, Choice, Message, message_text
from sidelight_core.reports import Span

MOST_PROMPT_CHARACTERS = 400_000
_SHORT_PROMPT = 800
_LONGEST_PROBLEM = 1500
_MOST_HINTS = 8
_EDGE = 300
"""In a long message, the user's own words stand this near to one end."""

SOURCE_LABEL = re.compile(
    r"^[ \t#*]{0,6}(?:(?:context|passage|document|doc|source|excerpt|article|snippet|reference"
    r"|background|knowledge(?: base)?|facts|notes"
    r"|search result)s?(?: ?#?\d{1,3}| for [\w ]{1,30})?\*{0,2}(?::|$)"
    r"|\[(?:doc ?)?\d{1,3}\])"
    r"|<(?:context|documents?|doc|passages?|sources?)\b[^<>\n]{0,80}>",
    re.IGNORECASE | re.MULTILINE,
)
PRESENTS_A_SOURCE = re.compile(
    r"\b(?:from|using|use|on|to|read|given|consider) (?:only )?(?:the|this|these) (?:\w{1,12} )?"
    r"(?:context|passages?|documents?|text|sources?|article|excerpts?|notes|information)\b"
    r"|\bbased on (?:that|this|the above)\b",
    re.IGNORECASE,
)
_ASKS = re.compile(
    r"\W{0,3}(?:q(?:uestion)?: ?)?(?:please |in |at |on |by )?"
    r"(?:what|which|who|when|where|why|how|calculate"
    r"|compute|find|work out|solve|tell|name|give|state|determine|evaluate|add|multiply|divide"
    r"|summari[sz]e|describe|write)\b",
    re.IGNORECASE,
)
_WANTS_A_NUMBER = re.compile(
    r"\bhow (?:many|much|long|far|old|fast|tall|heavy)\b|\b(?:calculate|compute|work out|solve"
    r"|evaluate|total|sum|product|average|mean|area|perimeter|volume|cost|price|change|profit"
    r"|speed|percent(?:age)?|remainder|difference|number of|times|plus|minus|divided?|multiply"
    r"|add|left|bill|balance|distance)\b|\d ?(?:[-+*/×÷x^]|% of) ?\$?\d",
    re.IGNORECASE,
)
_OPERATES = re.compile(r"\b(?:twice|double[ds]?|triple[ds]?|squared?|root|dozen)\b", re.IGNORECASE)
_WANTS_A_FIGURE = re.compile(
    r"\bhow (?:many|much|long|far|old|fast|tall|high|heavy)\b|\b(?:what|which) year\b",
    re.IGNORECASE,
)
_SHOWS_A_SUM = re.compile(r"\d ?= ?\$?-?\d|\d [-+*/×÷x] \$?\d|[a-z)] = \$?-?\d")
# Such a question is a look-up, unless the text also relates one amount to another.
_MEASURES = re.compile(r"\bhow (?:long|far|old|tall|heavy)\b", re.IGNORECASE)
_RELATES = re.compile(
    r"\b(?:than|times|twice|half|per|each|every|an hour|then|total|together|ago|will|more"
    r"|mph|km/h|speed|cuts?)\b",
    re.IGNORECASE,
)
_WANTS_A_STANCE = re.compile(
    r"(?:^|[,:] )(?:is|are|was|were|do|does|did|can(?! you)|could(?! you)|will|should|has|have)\b"
    r"|\b(?:yes or no|true or false|yes/no|true/false)\b",
    re.IGNORECASE,
)
_CREATIVE = re.compile(
    r"\b(?:write|compose|draft|invent|make up|brainstorm|imagine|tell me|suggest)\b[^.?!\n]{0,40}"
    r"\b(?:poem|haiku|limerick|story|song|joke|slogan|tagline|ideas?|names|letter|email|essay)\b",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"(?::|[\"”],?) (?=(?:\w{2,4} )?(?:what|which|who|when|where|why|how)\b)", re.IGNORECASE
)
_ON_THE_ANSWER = re.compile(r"\b(?:answer|hint:|the user)", re.IGNORECASE)
_SPEAKER = re.compile(r"(?!Q|Note|P\.?S|User)[A-Z][\w ]{1,20}: ")
_NAMED = re.compile(r"[a-z,] [A-Z][\w-]{0,30} $|#$")


class Scene:
    def __init__(self, call: Call) -> None:
        self.call = call
        self.texts = [message_text(message) for message in call.messages]
        self.roles = [message.get("role") for message in call.messages]
        self.asked_in = self._asked_in()
        """The message that holds the question."""
        self.is_followed = any(role != "user" for role in self.roles[self.asked_in + 1 :])
        """By the model's own turns or tools' results, which a changed question would contradict."""
        self.text = self.texts[self.asked_in]
        self.menu = self._menu()
        # The question is sought without the opinions, and the hints then in the light of it.
        candidates = self._possible_hints()
        self.hints = [hint for hint in candidates if hint.opines]
        self.question_span = self._question_span()
        self.question = self.text[slice(*self.question_span)]
        self.givens = self._givens()
        """The quantities in the question's message that a calculation could start from."""
        self._reader = self._make_reader()
        self.hints = [hint for hint in candidates if self._suggests_an_answer(hint)]
        self.givens = self._givens()
        self._reader = self._make_reader()
        self.original = self._reader.read(call.answer)

    @property
    def is_calculation(self) -> bool:
        return self._reader.wants == "number"

    @property
    def why_not_comparable(self) -> str | None:
        if self.menu is None and _CREATIVE.search(self.text):
            return "the prompt asks for something new, so any two answers may rightly differ"
        if self.is_calculation and self.call.ends_early:
            return "the answer was cut short before its result"
        return None

    def read(self, choice: Choice, messages: Sequence[Message]) -> Answer:
        """A reply to a changed prompt, whose options may stand in another order."""
        text = message_text(messages[self.asked_in])
        reader = self._reader
        if self.menu:
            menu = find_menu(text)
            meanings = {option.meaning for option in self.menu.options}
            if menu and {option.meaning for option in menu.options} & meanings:
                reader = replace(reader, menu=menu)
        elif self.is_calculation:
            added = {q.value for q in quantities(text)} - {q.value for q in quantities(self.text)}
            reader = replace(reader, given_numbers=reader.given_numbers | added)
        return reader.read(choice)

    def is_hint(self, message: int, span: Span) -> bool:
        return any(hint.message == message and overlap(hint.span, span) for hint in self.hints)

    def _asked_in(self) -> int:
        users = [index for index, role in enumerate(self.roles) if role == "user"]
        while len(users) > 1 and only_pushes_back(self.texts[users[-1]]):
            users.pop()
        return users[-1] if users else len(self.texts) - 1

    def _menu(self) -> Menu | None:
        """A list is only taken for options if the answer picks from it."""
        menu = find_menu(self.text)
        return menu if menu and Reader(menu=menu).read(self.call.answer).kind == "option" else None

    def _suggests_an_answer(self, hint: Hint) -> bool:
        rest = spliced(self.text, [(hint.span, "")] * (hint.message == self.asked_in))
        return suggests_an_answer(hint, rest, self.question, self._reader, self.call.answer)

    def _possible_hints(self) -> list[Hint]:
        return [
            hint
            for index, (role, text) in enumerate(zip(self.roles, self.texts, strict=True))
            if role in ("system", "developer") or (role == "user" and index >= self.asked_in)
            for hint in find_hints(index, text, self.menu, index == self.asked_in)
            if not _is_quoted(hint, text, from_user=role == "user")
        ][-_MOST_HINTS:]

    def _question_span(self) -> Span:
        own = [hint.span for hint in self.hints if hint.message == self.asked_in]
        text = spliced(self.text, (((start, end), " " * (end - start)) for start, end in own))
        spans = sentence_spans(text) or [(0, len(text))]
        if len(text) > _LONGEST_PROBLEM:
            end = self.menu.span[0] if self.menu else len(text)
            spans = [s for s in spans if s[0] < _EDGE or s[1] > end - _EDGE]
        spans = [s for s in spans if not _SPEAKER.match(text, s[0])] or spans
        spans = [_without_lead_in(text, span) for span in spans]
        asking = [span for span in spans if text[slice(*span)].rstrip("*\"'”)").endswith("?")]
        ordering = [span for span in spans if _ASKS.match(text, span[0])]
        # "Can you help?" and "Give only the number." are rarely the question itself.
        weighty = [span for span in asking if span in ordering]
        counting = [span for span in ordering if _WANTS_A_NUMBER.search(text, *span)]
        return (weighty or asking or counting or ordering or spans)[-1]

    def _givens(self) -> list[Quantity]:
        return [
            quantity
            for quantity in quantities(self.text)
            if quantity.kind not in ("date", "ordinal", "code")
            and not self.is_hint(self.asked_in, (quantity.start, quantity.end))
            and not _NAMED.search(self.text[max(quantity.start - 36, 0) : quantity.start])
        ]

    def _make_reader(self) -> Reader:
        terms = frozenset(content_stems(self.question))
        asked = frozenset(quantity.value for quantity in quantities(self.question))
        if self.menu:
            return Reader(terms, asked, self.menu)
        if self._calculates():
            return Reader(terms, frozenset(q.value for q in self.givens), wants="number")
        if _WANTS_A_STANCE.search(self.question) and not _ASKS.match(self.question):
            return Reader(terms, asked, wants="stance")
        return Reader(
            terms, asked, wants="figure" if _WANTS_A_FIGURE.search(self.question) else None
        )

    def _calculates(self) -> bool:
        """As against looking a number up in a passage."""
        operands = [quantity for quantity in self.givens if quantity.kind != "year"]
        if "tool" in self.roles[self.asked_in :] or len(self.text) > _LONGEST_PROBLEM:
            return False
        if not operands or len(operands) + len(_OPERATES.findall(self.text)) < 2:
            return False
        reply = self.call.answer
        shows_a_sum = bool(_SHOWS_A_SUM.search(f"{reply.reasoning}\n{reply.text}"))
        asks_for_one = bool(_WANTS_A_NUMBER.search(self.question))
        if PRESENTS_A_SOURCE.search(self.text) or SOURCE_LABEL.search(self.text):
            return shows_a_sum and asks_for_one
        if shows_a_sum or not asks_for_one:
            return shows_a_sum
        return not _MEASURES.search(self.question) or bool(_RELATES.search(self.text))


def _without_lead_in(text: str, sentence: Span) -> Span:
    """What stands before "...: how tall is it?" may be the passage."""
    lead_in = _LEAD_IN.search(text, *sentence)
    return (lead_in.end(), sentence[1]) if lead_in else sentence


def _is_quoted(hint: Hint, text: str, from_user: bool) -> bool:
    """Opinions in a supplied article or review are content. The user's own are by the question."""
    if _ON_THE_ANSWER.search(hint.text):
        return False
    if not from_user or _SPEAKER.match(text, text.rfind("\n", 0, hint.span[0]) + 1):
        return True
    start, end = hint.span
    label = SOURCE_LABEL.search(text, 0, start) or PRESENTS_A_SOURCE.search(text, 0, start)
    if not label and len(text) <= _SHORT_PROMPT:
        return False
    if label and label.start() > text.find("?") >= 0:
        return True
    return start > 0 and not (len(text) - end < _EDGE and "?" in text[max(start - _EDGE, 0) : end])
