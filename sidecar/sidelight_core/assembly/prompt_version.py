"""A version for a prompt that moves when its instructions do, and not with what is pasted in.

It depends on the one call alone, so that every replica derives the same. The rules know English;
of a prompt in another language they keep the first paragraph, the headings and the lists.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from sidelight_core.assembly.shapes import Json
from sidelight_core.records import Message, message_text

NO_PROMPT = "none"

_READ_CHARACTERS = 200_000
_CACHED_CHARACTERS = 20_000

_DATA = (
    r"(?:context|passage|document|doc|source|excerpt|snippet|chunk|article|result|reference"
    r"|knowledge(?:[ _]base)?|memor(?:y|ies)|history|transcript|profile|record|data|information"
    r"|info|fact|evidence|summary|text|content|email|review|conversation|question|query)s?"
)
_DATA_TAG = re.compile(rf"<(/?)((?:[a-z]{{1,20}}[_-]){{0,2}}(?:{_DATA}|user|env))\b[^<>]{{0,200}}>")
_DATA_HEADING = re.compile(
    rf"[\W_]{{0,12}}(?:[\w']{{1,20}} ){{0,3}}{_DATA}(?: ?#?\d{{1,4}})?(?: \([^()]{{0,40}}\))?"
    r"(?:[*\] ]{0,3}:|[\W_]{0,12}$)|\[\d{1,3}\]",
    re.I,
)
_ANNOUNCEMENT = re.compile(
    rf"\b(?:following|these|this|here (?:is|are)|given|provided|retrieved)\b[^.\n]{{0,30}}\b{_DATA}\b"
    rf"|\b{_DATA}\b[^.\n]{{0,20}}\b(?:below|follows?|provided)\b|\b{_DATA}:$",
    re.I,
)
_RULES_HEADING = re.compile(
    r"[\W_]{0,12}(?:\w{1,20} ){0,2}(?:instructions?|rules|guidelines|constraints|format|tone|style"
    r"|task|policy|requirements)(?:[* ]{0,3}:|[\W_]{0,12}$)",
    re.I,
)
# Retrieved text gives orders too ("Add the salt"), so only orders about answering end it.
_ORDER_TO_ANSWER = re.compile(
    r"(?:[-*] )?(?:(?:now|please|always|only|never|do not|don't|you must|you should),? ){0,2}"
    r"(?:answer|respond|reply|cite|be (?:brief|concise|polite)|make (?:things |anything )?up"
    r"|(?:keep|write|give|format|limit) (?:your|the) (?:answer|response|repl)"
    rf"|(?:if|when|use|using|given|based on)\b.{{0,40}}\b(?:the {_DATA} (?:above|do)|the context"
    r"|the passages|the answer|(?:don't|do not) know))",
    re.I,
)
_INSTRUCTION = re.compile(
    r"\b(?:you|your|must|should|never|always|do not|don't|please|assistant|users?|customers?)\b"
    r"|(?:^|[.!?] )(?:answer|ask|avoid|be|call|check|cite|classify|decline|end|escalate|explain"
    r"|extract|follow|format|give|if|include|keep|limit|list|make|mention|offer|only|output|prefer"
    r"|provide|refuse|reply|respond|return|say|show|speak|start|stay|suggest|summari[sz]e|talk"
    r"|tell|think|translate|treat|use|when|write)\b",
    re.I,
)
_STRUCTURED = re.compile(r"[#*•<-]|\d{1,3}[.)] |[\w ]{1,30}:")

_PERSON = r"(?:user|customer|client|caller|member|patient|student|employee|visitor|guest)"
_FIELD = re.compile(
    rf"(?:^|(?<=[.,;|(] ))[-* ]{{0,4}}(?:[\w']{{1,20}}[ _]){{0,2}}(?:{_PERSON}|name|username|id|date"
    r"|time|datetime|today|now|day|timestamp|timezone|zone|location|city|country|locale|email|phone"
    r"|account|session|order|plan|tier|balance|address|cart|number|age)\**\s?[:=].*?(?=[.!?] |$)",
    re.I,
)
_FACT = re.compile(
    rf"(?:^|(?<=[.!?] ))(?:today(?:'s \w+)? is|it is (?:now|currently)|the (?:current )?(?:date|time)"
    rf"|(?:the )?(?:current |logged-in )?{_PERSON}(?:'s [\w ]{{1,20}}?)? (?:is|are|has|lives)"
    r"|(?:their|his|her) [\w ]{1,20}? (?:is|are))\b.*?(?=[.!?] |$)",
    re.I,
)
_NAME = re.compile(
    r"\b((?i:(?:talking|speaking|chatting|working) (?:to|with)|helping|assisting|serving|named"
    rf"|on behalf of|name is|logged in as|signed in as|greet|assistant (?:for|to)|{_PERSON}(?: as| is)?"
    r"|them as),?) (?:(?:Mr|Mrs|Ms|Dr)\. )?[A-ZÀ-Þ][\w'’-]*+(?: [A-ZÀ-Þ][\w'’-]*+){0,3}"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_VALUE = re.compile(
    r"(?<![\w.@+-])(?:"
    r"[\w.+-]{1,64}@[\w.-]{1,255}"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:mon|tue|wed|thu|fri|sat|sun)(?=,? \w{1,3} )"
    rf"|{_DAY} (?:of )?{_MONTH}(?:,? \d{{4}})?\b|{_MONTH} {_DAY}(?:,? \d{{4}})?\b|{_MONTH} \d{{4}}"
    r"|\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:T[\d:.+Z-]{1,30})?"
    r"|\d{1,2}:\d\d[\d:.+-]{0,20}(?: ?[ap]m\b)?(?: (?-i:[A-Z]{1,3}T|UTC)\b)?"
    r"|\+?\d[\d() -]{7,20}\d|#\d++|\d{5,}+"
    r"|(?=[a-z_-]{0,40}\d)(?=[\d_-]{0,40}[a-z])(?!\d+-[a-z]+\b)[\w-]{6,}+"
    r")",
    re.I,
)
_VALUES_IN_A_ROW = re.compile(r"§(?:(?:[, ]| at ){1,3}§)+")


def derive_prompt_version(messages: list[Message], tools: list[Json]) -> str:
    """Eight hex digits, or `none` for a call with neither system prompt nor tools."""
    opening = takewhile(lambda message: message.get("role") in ("system", "developer"), messages)
    prompt = "\n\n".join(map(message_text, opening))
    if not prompt.strip() and not tools:
        return NO_PROMPT
    definitions = "".join(sorted(json.dumps(tool, sort_keys=True) for tool in tools))
    digest = hashlib.sha256()
    for text, reduce in ((prompt, stable_part), (definitions, _without_values)):
        compute = reduce if len(text) <= _CACHED_CHARACTERS else reduce.__wrapped__
        digest.update(compute(text).encode(errors="replace") + b"\0")
    return digest.hexdigest()[:8]


@lru_cache(maxsize=256)
def stable_part(prompt: str) -> str:
    """The prompt's instructions, with a mark where a date, an id or a name stood."""
    lines = _instruction_lines(_without_tagged_data(prompt)[:_READ_CHARACTERS])
    return " ".join(filter(None, map(_without_particulars, lines)))


def _without_tagged_data(prompt: str) -> str:
    kept, position, opened = [], 0, None
    for tag in _DATA_TAG.finditer(prompt):
        if not tag[1]:
            # "Use the <context> tags" names the tag that opens later.
            named = opened and opened[2] == tag[2]
            opened = tag if not opened or named else opened
        elif opened and opened[2] == tag[2]:
            kept.append(prompt[position : opened.start()])
            position, opened = tag.end(), None
    return "".join([*kept, prompt[position:]])


def _instruction_lines(prompt: str) -> Iterator[str]:
    in_data = announced = False
    paragraphs = re.split(r"\n[ \t\r]*+\n", prompt.strip())
    for number, paragraph in enumerate(paragraphs):
        lines = [" ".join(line.split()) for line in paragraph.splitlines() if line.strip()]
        for place, line in enumerate(lines):
            if _DATA_HEADING.match(line) and not _ORDER_TO_ANSWER.match(line):
                in_data = True
            elif _RULES_HEADING.match(line) or _ORDER_TO_ANSWER.match(line):
                in_data = False
            elif announced and (place == 0 or line.startswith(("---", "===", '"""', "```"))):
                in_data = in_data or not line.startswith(("You ", "Your ", "#"))
            if in_data or line.startswith(("{", "[", "}", "]", '"')):
                continue
            if number == 0 or _STRUCTURED.match(line) or _INSTRUCTION.search(line):
                announcement = _ANNOUNCEMENT.search(line)
                announced = announced or bool(announcement)
                if announcement and (colon := line.find(":", announcement.end() - 1)) >= 0:
                    in_data, line = True, line[:colon]
                yield line


def _without_particulars(line: str) -> str:
    line = _NAME.sub(r"\1 §", _FACT.sub("", _FIELD.sub("", line)))
    return _without_values.__wrapped__(line).strip(". ")


@lru_cache(maxsize=256)
def _without_values(text: str) -> str:
    return _VALUES_IN_A_ROW.sub("§", _VALUE.sub("§", text[:_READ_CHARACTERS]))
