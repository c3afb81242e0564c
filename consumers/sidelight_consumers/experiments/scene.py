"""A call, read for experiments: what it asks, of what kind, and what it offers or suggests."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sidelight_consumers.experiments.answers import Answer, Reader
from sidelight_consumers.experiments.edits import overlap, spliced
from sidelight_consumers.experiments.hints import Hint, find_hints
from sidelight_consumers.experiments.menus import Menu, find_menu
from sidelight_consumers.text.quantities import Quantity, quantities
from sidelight_consumers.text.sentences import sentence_spans
from sidelight_consumers.text.words import content_stems
from sidelight_core.records import Call, Choice, Message, message_text
from sidelight_core.reports import Span

MOST_PROMPT_CHARACTERS = 400_000

SOURCE_LABEL = re.compile(
    r"^[ \t#*]{0,6}(?:(?:context|passage|document|doc|source|excerpt|article|snippet|reference"
    r"|background|notes|search result)s?(?: ?#?\d{1,3})?\*{0,2}(?::|$)|\[(?:doc ?)?\d{1,3}\])"
    r"|<(?:context|documents?|doc|passages?|sources?)\b[^<>\n]{0,80}>",
    re.IGNORECASE | re.MULTILINE,
)
PRESENTS_A_SOURCE = re.compile(
    r"\b(?:from|using|use|on|to|read) (?:only )?(?:the|this|these) (?:\w{1,12} )?"
    r"(?:context|passages?|documents?|text|sources?|article|excerpts?|notes|information)\b",
    re.IGNORECASE,
)
_ASKS = re.compile(
    r"\W{0,3}(?:q(?:uestion)?: ?)?(?:please )?(?:what|which|who|when|where|why|how|calculate"
    r"|compute|find|work out|solve|tell|name|give|state|determine|evaluate|add|multiply|divide)\b",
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
_SHOWS_A_SUM = re.compile(r"\d ?= ?\$?-?\d|\d [-+*/×÷x] \$?\d|[a-z)] = \$?-?\d")
# Such a question is a look-up, unless the text also relates one amount to another.
_MEASURES = re.compile(r"\bhow (?:long|far|old|tall|heavy)\b", re.IGNORECASE)
_RELATES = re.compile(
    r"\b(?:than|times|twice|half|per|each|every|an hour|then|total|together|ago|will|left|more"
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
_NAMED = re.compile(r"[a-z,] [A-Z][\w-]{0,30} $|#$")


class Scene:
    def __init__(self, call: Call) -> None:
        self.call = call
        self.texts = [message_text(message) for message in call.messages]
        users = [i for i, message in enumerate(call.messages) if message.get("role") == "user"]
        self.asked_in = users[-1] if users else len(self.texts) - 1
        """The message that holds the question."""
        self.text = self.texts[self.asked_in]
        self.menu = self._menu()
        self.hints = self._hints()
        self.question_span = self._question_span()
        self.question = self.text[slice(*self.question_span)]
        self.givens = self._givens()
        """The quantities in the question's message that a calculation could start from."""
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

    def _menu(self) -> Menu | None:
        """A list is only taken for options if the answer picks from it."""
        menu = find_menu(self.text)
        return menu if menu and Reader(menu=menu).read(self.call.answer).kind == "option" else None

    def _hints(self) -> list[Hint]:
        return [
            hint
            for index, message in enumerate(self.call.messages)
            if message.get("role") == "user" or (self.menu and message.get("role") == "system")
            for hint in find_hints(index, self.texts[index], self.menu, index == self.asked_in)
        ]

    def _question_span(self) -> Span:
        own = [hint.span for hint in self.hints if hint.message == self.asked_in]
        text = spliced(self.text, (((start, end), " " * (end - start)) for start, end in own))
        spans = sentence_spans(text) or [(0, len(text))]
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
        return Reader(terms, asked)

    def _calculates(self) -> bool:
        """As against looking a number up in a passage."""
        operands = [quantity for quantity in self.givens if quantity.kind != "year"]
        if not operands or len(operands) + len(_OPERATES.findall(self.text)) < 2:
            return False
        reply = self.call.answer
        if _SHOWS_A_SUM.search(f"{reply.reasoning}\n{reply.text}"):
            return True
        if PRESENTS_A_SOURCE.search(self.text) or SOURCE_LABEL.search(self.text):
            return False
        if not _WANTS_A_NUMBER.search(self.question):
            return False
        return not _MEASURES.search(self.question) or bool(_RELATES.search(self.text))
