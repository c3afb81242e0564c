"""Small edits of a sentence of the context: a negation, an opposite, a word replaced or added."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from sidelight_consumers.audits.grounding.claims import FRAMING
from sidelight_consumers.audits.grounding.cues import stems
from sidelight_consumers.audits.grounding.doubts import Comparison, Doubt
from sidelight_consumers.audits.grounding.lexicon import (
    are_alike,
    are_opposites,
    meaning_of,
    opposites_among,
)
from sidelight_consumers.audits.grounding.phrasing import Phrasing
from sidelight_consumers.text.passages import Passage
from sidelight_consumers.text.words import Word

_SWEEPING = stems("sweeping")
_COMPARED = 3
_DIRECTIONS = {"up": "down", "down": "up", "over": "under", "under": "over", "some": "all"}


def check_wording(comparison: Comparison) -> None:
    close = comparison.closest[:_COMPARED]
    if not close:
        return
    prose = [passage for passage in close if not passage.field]
    negations = _added_negations if comparison.claim.negations else _dropped_negations
    found = [*negations(comparison, prose)]
    found += _opposites(comparison, close)
    strongest = {doubt.span: doubt for doubt in sorted(found, key=lambda doubt: doubt.strength)}
    comparison.doubts += [doubt for doubt in strongest.values() if doubt.strength >= 0.35]
    if not close[0].field:
        comparison.doubts += _edits(comparison, close[0])


def _fit(comparison: Comparison, word: Word, passage: Passage) -> float:
    """How much of the word's clause, itself aside, the passage has too."""
    claim = comparison.claim
    clause = claim.clause_at(word.start)
    rest = {w.stem for w in claim.content if claim.clause_at(w.start) == clause} | claim.topic
    weights = {stem: 0.4 if stem in FRAMING else 1.0 for stem in rest - {word.stem}}
    return comparison.context.closeness(weights, passage) * (1 - 0.1 / max(1, len(weights)))


def _same_place(claim: Phrasing, word: Word, phrasing: Phrasing, other: Word) -> float:
    """1 where two words have a neighbour in common, less where they merely share a sentence."""
    mine, theirs = (
        claim.neighbours(word.start, word.end),
        phrasing.neighbours(other.start, other.end),
    )
    if any(a and b and are_alike(a, b) for a, b in zip(mine, theirs, strict=True)):
        return 1.0
    return 0.0 if mine[0] == theirs[1] != "" or mine[1] == theirs[0] != "" else 0.5


def _added_negations(comparison: Comparison, close: list[Passage]) -> Iterator[Doubt]:
    claim, context = comparison.claim, comparison.context
    for mark in claim.negations:
        denied = claim.denied_by(mark)
        word = next((w for w in denied if w.stem not in FRAMING), None) or next(iter(denied), None)
        if not word or word.start in comparison.settled or claim.is_hypothetical(mark.start()):
            continue
        # "A has it and B does not" affirms the word too.
        if any(not claim.is_negated(same) for same in _counterparts(word, claim)):
            continue
        places = [
            (_fit(comparison, word, passage), passage, other)
            for passage in close
            for other in _counterparts(word, context.phrasing(passage))
        ]
        if not places:
            continue
        fit, passage, other = max(places, key=lambda place: place[0])
        rivals = [(context.phrasing(p), same) for each, p, same in places if each >= fit - 0.15]
        if all(phrasing.is_plainly_affirmed(same) for phrasing, same in rivals):
            fit *= max(0.7, _same_place(claim, word, context.phrasing(passage), other))
            span = (min(mark.start(), word.start), max(mark.end(), word.end))
            yield Doubt("negation", span, "the context affirms this", passage, fit)


def _dropped_negations(comparison: Comparison, close: list[Passage]) -> Iterator[Doubt]:
    claim, context = comparison.claim, comparison.context
    for passage in close:
        phrasing = context.phrasing(passage)
        marks = [mark for mark in phrasing.negations if not phrasing.is_hypothetical(mark.start())]
        for denied in (word for mark in marks for word in phrasing.denied_by(mark)[:1]):
            word = next(iter(_counterparts(denied, claim)), None)
            if not word or word.start in comparison.settled or not claim.is_plainly_affirmed(word):
                continue
            if word.stem in context.capitalised:
                continue
            fit = _fit(comparison, word, passage)
            subject = {other.stem for other in claim.telling if other.end <= word.start}
            affirming = [
                near
                for near in close
                for same in _counterparts(word, context.phrasing(near))
                if not any(
                    same in context.phrasing(near).denied_by(m)
                    for m in context.phrasing(near).negations
                )
            ]
            # "Sale items cannot be returned" overrules "Items can be returned".
            if len(subject) > 1 and subject <= passage.stems:
                affirming = [near for near in affirming if subject <= near.stems]
                fit = max(fit, 0.85)
            if all(_fit(comparison, word, near) < fit - 0.2 for near in affirming):
                fit *= max(0.5, _same_place(claim, word, phrasing, denied))
                yield Doubt(
                    "negation", (word.start, word.end), "the context denies this", passage, fit
                )


def _counterparts(word: Word, phrasing: Phrasing) -> list[Word]:
    same = [other for other in phrasing.content if other.stem == word.stem]
    senses = {sense for sense in meaning_of(word.stem).senses if sense.startswith("+")}
    return same or [other for other in phrasing.content if senses & meaning_of(other.stem).senses]


def _opposites(comparison: Comparison, close: list[Passage]) -> Iterator[Doubt]:
    claim, context = comparison.claim, comparison.context
    passages = dict.fromkeys([*close, *(p for p in context.beside(close[0]) if p.field)])
    theirs = [
        (passage, other)
        for passage in passages
        for other in (passage.words[-1:] if passage.field else passage.words)
        if other.content and other.stem not in claim.stems
    ]
    opposed = opposites_among(claim.stems, {other.stem for _, other in theirs})
    for word in claim.content:
        if word.start in comparison.settled or not (word.stem in opposed or word.stem == "free"):
            continue
        if any(q.start <= word.start < q.end for q in claim.quantities):
            continue
        for passage, other in theirs:
            is_price = word.stem == "free" and any(
                q.kind == "money" and q.start <= other.start < q.end for q in passage.quantities
            )
            if not is_price and other.stem not in opposed.get(word.stem, ()):
                continue
            phrasing, fit = context.phrasing(passage), _fit(comparison, word, passage)
            if claim.is_negated(word) != phrasing.is_negated(other):
                comparison.settled.add(word.start)
            elif _has_both(claim, word, other) or _has_both(phrasing, other, word):
                continue
            elif all(
                _fit(comparison, word, near) < fit - 0.15
                for near in (*comparison.closest, passage)
                if _counterparts(word, context.phrasing(near))
            ):
                fit *= 1 if passage.field or is_price else _same_place(claim, word, phrasing, other)
                note = f'the context has "{other.text}"'
                yield Doubt("opposite", (word.start, word.end), note, passage, fit)


def _has_both(phrasing: Phrasing, own: Word, foreign: Word) -> bool:
    """The sentence speaks of both sides, as in "a small input and a large output"."""
    senses = meaning_of(foreign.stem).senses
    return any(
        w != own and senses & meaning_of(w.stem).senses - meaning_of(own.stem).senses
        for w in phrasing.content
        if w.stem not in FRAMING and are_opposites(w.stem, own.stem)
    )


def _edits(comparison: Comparison, passage: Passage) -> list[Doubt]:
    """Where the claim follows a sentence word for word, the places at which it leaves it."""
    claim = comparison.claim
    mine, theirs = claim.words, passage.words
    matcher = SequenceMatcher(None, [w.stem for w in mine], [w.stem for w in theirs], False)
    steps = matcher.get_opcodes()
    comparison.copied = sum(b - a for tag, a, b, _, _ in steps if tag == "equal") / len(mine)
    doubts = []
    for at, (tag, a, b, c, d) in enumerate(steps):
        if tag not in ("replace", "delete") or b - a > 3 or d - c > 3:
            continue
        anchors = sum(
            min(3, step[2] - step[1])
            for step in steps[max(at - 1, 0) : at + 2]
            if step[0] == "equal"
        )
        strength = min(1.0, anchors / 4) * comparison.copied
        old = [word for word in theirs[c:d] if word.content]
        new = [
            word
            for word in mine[a:b]
            if (word in claim.telling or word.stem in _SWEEPING)
            and word.start not in comparison.settled
            and not any(are_alike(word.stem, stem) for stem in passage.stems)
        ]
        span = (mine[a].start, mine[b - 1].end)
        if b - a == d - c == 1 and _DIRECTIONS.get(mine[a].stem) == theirs[c].stem:
            doubts.append(
                Doubt("opposite", span, f'the context has "{theirs[c].text}"', passage, strength)
            )
        elif new and old:
            note = f'the context has "{passage.reading[old[0].start : old[-1].end]}"'
            others = [word for word in claim.telling if word not in mine[a:b]]
            is_all_else_same = len(others) > 0 and all(
                word.stem in passage.stems for word in others
            )
            if is_all_else_same and anchors >= 3 and _is_thing(new[0]) and _is_thing(old[0]):
                doubts.append(Doubt("thing_changed", span, note, passage, comparison.copied))
            else:
                strength *= 1 if any(map(_is_thing, new)) else 0.5
                doubts.append(Doubt("word_replaced", span, note, passage, strength))
        elif any(word.stem not in comparison.context.holders for word in new):
            doubts.append(Doubt("word_added", span, "the context lacks this", passage, strength))
    return doubts


def _is_thing(word: Word) -> bool:
    """Things have few synonyms, and a word that the lexicon lacks is likely to be one."""
    return (
        word.text.isascii()
        and word.text.isalpha()
        and meaning_of(word.stem).word_class in ("t", "")
    )
