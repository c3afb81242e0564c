"""Finding the numbers of a text, in digits or in words, with their units."""

import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

from text_to_num import text2num

from sidelight_consumers.text.dates import dates_and_times
from sidelight_consumers.text.quantity import Kind, Quantity
from sidelight_consumers.text.units import UNITS, Unit
from sidelight_consumers.text.vocabulary import VOCABULARY
from sidelight_consumers.text.words import FUNCTION_WORDS, UNSPACED, stem_of

__all__ = ["Quantity", "quantities", "with_unit_of_key"]


def _by_word(table: str) -> dict[str, str]:
    entries = VOCABULARY[table].items()
    return {word.replace("-", " "): key for key, listed in entries for word in listed.split()}


def _any_of(spellings: list[str]) -> str:
    return "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))


_SCALES = {word: int(size) for word, size in _by_word("scales").items()}
_MONEY_SCALES = {"m": 10**6, "mm": 10**6, "b": 10**9}
_NUMBER_WORDS = {word: Fraction(value) for word, value in _by_word("number_words").items()}
_BOUNDS = _by_word("bounds")
_ORDINALS = {word: n for n, word in enumerate(VOCABULARY["classes"]["ordinals"].split(), 1)}
_KINDS: dict[str, Kind] = {"money": "money", "percent": "percent"}
_SPELLED = {"en", "es", "fr", "de", "pt", "it", "nl"}
_JOINERS = {"and", "y", "et", "e"}
_NOT_NUMBERS = {"o", "nought", "un", "una", "une", "um", "uma", "uno", "een", "ein", "tens"}
_NOT_ENGLISH_UNITS = {"an", "ans", "tag", "ore", "grad", "mes", "metro", "dia", "pies"}

_OUTSIDE_WORD = rf"(?<![^\W{UNSPACED}])"
_WORD_ENDS = rf"(?:(?![^\W{UNSPACED}])|(?<=[%{UNSPACED}]))"
_DIGITS = re.compile(
    rf"""(?=[\d(+.¼½¾⅓⅔]){_OUTSIDE_WORD}(?<![A-Z]{{2}}-)(?:
      (?P<code>(?:\+\d{{1,3}}[ .-]?)?(?:\(\d{{3}}\)[ ]?|\d{{3}}[ .-])\d{{3}}[.-]\d{{4}}
        | \+\d(?:[ .-]?\d){{7,14}} | \d{{4}}(?:[ -]\d{{4}}){{3}} | \d{{3}}-\d\d-\d{{4}})(?!\d)
    | (?:(?P<whole>\d{{1,3}})[ ])?(?P<above>[1-9])/(?P<below>[2-8]|16)(?![\d/])(?<!\d/5)
    | (?P<before>\d{{1,3}}[ ]?)?(?P<vulgar>[¼½¾⅓⅔])
    | (?P<plain>\d{{1,3}}(?:[ \u00a0\u202f'’]\d{{3}}){{1,4}}(?!\d)(?:[.,]\d{{1,9}})?
        | \d{{1,24}}(?:[.,]\d{{1,24}}){{0,6}} | (?<!\.)\.\d{{1,9}})(?!\d)
      (?P<ordinal>st|nd|rd|th)?)""",
    re.VERBOSE,
)
_GROUPED = re.compile(r"\d{1,3}(?:(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?|(?:\.\d{3})+,\d+)")
_CELL = re.compile(r"[^,]+")
_SHARE = re.compile(
    r"\b(a|one|two|three|four)[ -](third|quarter|fifth|tenth)s?(?= of\b)", re.I | re.A
)
_LETTERS = re.compile(r"[^\W\d_]+")
_HAN_NUMBER = re.compile("[一二两三四五六七八九十百千]{1,8}(?=[万亿个天年米元人次名岁周小分日円])")
_SCALE = re.compile(rf"[ -]?({_any_of([*_SCALES, *_MONEY_SCALES])}){_WORD_ENDS}", re.IGNORECASE)
_UNIT = re.compile(
    rf"\+?\*{{0,2}}[ \u00a0\u202f-]?(?:(?:degrees?|[°º]) ?(?P<scale>[cf])(?:elsius|ahrenheit)?\b"
    rf"|(?:de |of an? |an? (?=hour|mile|cup)|(?:business|working|calendar|more) )?"
    rf"(?P<unit>{_any_of(list(UNITS))}){_WORD_ENDS})",
    re.IGNORECASE,
)
_CURRENCIES = [
    spelling
    for spelling, unit in UNITS.items()
    if unit.dimension == "money" and len(spelling) <= 3 and spelling not in ("yen", "円", "元")
]
_CURRENCY = re.compile(rf"({_any_of(_CURRENCIES)}) ?$", re.IGNORECASE)
_BOUND = re.compile(rf"{_OUTSIDE_WORD}({_any_of(list(_BOUNDS))}) ?(?:an? )?\**$", re.IGNORECASE)
_MINUS = re.compile(r"(?:^|[\s(:])[-−]$")
_COUNTED = re.compile(rf"\+?\*{{0,2}}(?:[ -]([^\W\d_]{{2,30}})|([{UNSPACED}]))")
_RANGE = re.compile(r" ?(?:-{1,2}|–|to|and|or|a|à|bis) ?", re.IGNORECASE)


def quantities(text: str, language: str = "en") -> list[Quantity]:
    """In order, and without overlaps."""
    numbers = [*_in_digits(text, language), *_in_words(text, language)]
    candidates = sorted(
        [*dates_and_times(text), *numbers],
        key=lambda q: (q.start, q.kind != "code", q.kind not in ("date", "time")),
    )
    found: list[Quantity] = []
    for quantity in candidates:
        earliest = found[-1].end if found else 0
        if quantity.start >= earliest:
            if quantity.kind == "number":
                _read_surroundings(quantity, text, earliest, language)
            found.append(quantity)
    for low, high in pairwise(found):
        if high.start - low.end <= 5 and _RANGE.fullmatch(text, low.end, high.start):
            _complete_range(low, high)
    return found


def with_unit_of_key(quantity: Quantity, key: str) -> Quantity:
    """The 12 of `"temperature_c": 12` is degrees Celsius. `key` is in words."""
    last = key.rpartition(" ")[2]
    unit = UNITS.get(f"°{last}") or UNITS.get(last)
    if unit and quantity.kind == "number" and " " in key:
        _give_unit(quantity, unit)
    return quantity


def _give_unit(quantity: Quantity, unit: Unit) -> None:
    quantity.unit, quantity.kind = unit.name, _KINDS.get(unit.dimension, "measure")


def _in_digits(text: str, language: str) -> Iterator[Quantity]:
    for match in _DIGITS.finditer(text):
        quantity = Quantity(*match.span(), Fraction(0))
        if match["code"]:
            quantity.kind, quantity.value = "code", Fraction(re.sub(r"\D", "", match[0]))
        elif match["above"]:
            part = Fraction(int(match["above"]), int(match["below"]))
            quantity.value, quantity.step = int(match["whole"] or 0) + part, Fraction(1, 100)
        elif match["vulgar"]:
            part = Fraction(unicodedata.numeric(match["vulgar"])).limit_denominator(4)
            quantity.value, quantity.step = int(match["before"] or 0) + part, Fraction(1, 100)
        elif _is_list(match["plain"], text[match.start() - 1 : match.start()]):
            for cell in _CELL.finditer(text, *match.span("plain")):
                value, step, _ = _read(cell[0], "en")
                yield Quantity(*cell.span(), value, step=step)
            continue
        else:
            quantity.value, quantity.step, quantity.other_reading = _read(match["plain"], language)
            if match["ordinal"]:
                quantity.kind = "ordinal"
        yield quantity


def _is_list(digits: str, before: str) -> bool:
    """Its commas separate numbers, as in a row of CSV."""
    is_irregular = digits.count(",") + digits.count(".") > 1 and not _GROUPED.fullmatch(digits)
    return "," in digits and (before == "," or is_irregular)


@lru_cache(maxsize=10_000)
def _read(digits: str, language: str) -> tuple[Fraction, Fraction, Fraction | None]:
    """The value, its step, and its other reading where the last mark could be either kind."""
    *groups, last = re.split(r"[.,]", re.sub(r"[^\d.,]", "", digits))
    marks = re.findall(r"[.,]", digits)
    whole = int("".join(groups) + last)
    zeros = len(str(whole)) - len(str(whole).rstrip("0")) if whole else 0
    as_whole = Fraction(whole), Fraction(10**zeros)
    as_decimal = Fraction(whole, 10 ** len(last)), Fraction(1, 10 ** len(last))
    if not marks or (len(marks) > 1 and len(set(marks)) == 1):
        return *as_whole, None
    if len(marks) > 1 or len(last) != 3 or groups[0] in ("", "0"):
        return *as_decimal, None
    if marks[0] == ("." if language in FUNCTION_WORDS and language != "en" else ","):
        return *as_whole, None
    return *as_decimal, None if language == "en" else as_whole[0]


def _in_words(text: str, language: str) -> Iterator[Quantity]:
    if language == "zh":
        for numeral in _HAN_NUMBER.finditer(text):
            yield Quantity(*numeral.span(), _han_value(numeral[0]), in_words=True)
        return
    for share in _SHARE.finditer(text) if " of" in text else ():
        part = Fraction(_spelled(share[1], "en") or 1) / _ORDINALS.get(share[2].lower(), 4)
        yield Quantity(*share.span(), part, in_words=True, step=Fraction(1, 100))
    done = 0
    for word in _LETTERS.finditer(text):
        if word.start() < done or (value := _spelled(word[0][:60], language)) is None:
            continue
        done = word.end()
        for following in _LETTERS.finditer(text, done, done + 80):
            phrase = text[word.start() : following.end()]
            if (longer := _spelled(phrase, language)) is not None:
                value, done = longer, following.end()
            elif following[0] not in _JOINERS:
                break
        is_scale = word[0] in _SCALES and language == "en"
        if is_scale and not text.endswith(("a ", "A "), 0, word.start()):
            continue  # As in "several hundred".
        quantity = Quantity(word.start(), done, value, in_words=True)
        quantity.step = _read(str(value.numerator), "en")[1] / value.denominator
        if word[0].lower() in _ORDINALS:
            quantity.kind = "ordinal"
        yield quantity


@lru_cache(maxsize=50_000)
def _spelled(phrase: str, language: str) -> Fraction | None:
    phrase = phrase.lower()
    if phrase in _NUMBER_WORDS:
        return _NUMBER_WORDS[phrase]
    if phrase in _ORDINALS:
        return Fraction(_ORDINALS[phrase])
    is_vague = language == "en" and phrase.endswith("s")
    if language not in _SPELLED or is_vague or phrase in _NOT_NUMBERS:
        return None
    if phrase.rpartition(" ")[2] in _JOINERS or not re.fullmatch(r"[\w -]+", phrase):
        return None
    try:
        return Fraction(text2num(phrase, language))
    except ValueError:
        return None


def _han_value(numeral: str) -> Fraction:
    total = digit = 0
    for character in numeral.replace("两", "二"):
        value = int(unicodedata.numeric(character))
        total, digit = (total + (digit or 1) * value, 0) if value >= 10 else (total, value)
    return Fraction(total + digit)


def _read_surroundings(quantity: Quantity, text: str, earliest: int, language: str) -> None:
    """Take in the sign, currency, scale, unit and bound that stand around a bare number."""
    unit: Unit | None = None
    is_bare = text[quantity.start : quantity.end].isdigit()
    if currency := _CURRENCY.search(text, max(earliest, quantity.start - 4), quantity.start):
        unit, quantity.start = UNITS.get(currency[1].lower()), currency.start()
    if _MINUS.search(text, max(0, quantity.start - 2), quantity.start) and (
        quantity.start - earliest > 2 or not earliest
    ):
        quantity.start, quantity.value = quantity.start - 1, -quantity.value
    if scale := _SCALE.match(text, quantity.end):
        word = scale[1].lower()
        is_money = unit is not None or scale[0] in ("M", "B")
        if size := _SCALES.get(word) or (is_money and _MONEY_SCALES.get(word)):
            quantity.value, quantity.step = quantity.value * size, quantity.step * size
            quantity.end, quantity.other_reading, is_bare = scale.end(), None, False
    named = _UNIT.match(text, quantity.end)
    is_year = is_bare and not unit and 1000 <= quantity.value <= 2100
    if named and not unit:
        spelling = named["unit"].lower() if named["unit"] else f"°{named['scale'].lower()}"
        is_foreign = language == "en" and spelling in _NOT_ENGLISH_UNITS
        if not is_foreign and not (is_year and spelling in ("年", "год", "года")):
            unit, quantity.end = UNITS.get(spelling), named.end()
    if unit:
        _give_unit(quantity, unit)
    elif is_year:
        quantity.kind = "year"
    elif counted := _COUNTED.match(text, quantity.end):
        noun = counted[1] or counted[2]
        if noun.lower() not in FUNCTION_WORDS.get(language, ()):
            quantity.unit = stem_of(noun)
    if bound := _BOUND.search(text, max(earliest, quantity.start - 20), quantity.start):
        quantity.bound = _BOUNDS.get(bound[1].lower(), "")
    elif text[quantity.end : quantity.end + 1] == "+":
        quantity.bound = "over"


def _complete_range(low: Quantity, high: Quantity) -> None:
    """In "10 to 15 minutes", the 10 is minutes too."""
    if low.kind == "number" and high.kind in ("number", "measure", "percent", "money"):
        low.kind, low.unit = high.kind, high.unit
    elif low.kind == "year" and high.kind == "number" and low.value % 100 < high.value < 100:
        high.kind, high.value = "year", low.value - low.value % 100 + high.value
    if high.step >= 100_000 and low.value < 1000 and low.kind == high.kind:
        size = 1000 ** ((len(str(int(high.value))) - 1) // 3)
        low.other_reading = low.value * size
