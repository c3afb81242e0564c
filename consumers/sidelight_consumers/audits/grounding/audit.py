"""From a call to its verdict."""

import re

from sidelight_consumers.audits.base import Audit
from sidelight_consumers.text.sentences import sentence_spans
from sidelight_core.records import Call, message_text
from sidelight_core.reports import Finding, Source, Verdict

_WORD = re.compile(r"[^\W\d]{3,}")
_QUANTITY = re.compile(r"(\d[\d.,]{0,20}) ([^\W\d]{1,20})")


class Grounding(Audit):
    name = "grounding"
    signal = "hallucination"

    def run(self, call: Call) -> Verdict:
        passages = [
            (text[start:end], Source(message=index, span=(start, end)))
            for index, message in enumerate(call.messages)
            if message.get("role") != "assistant" and (text := message_text(message))
            for start, end in sentence_spans(text)
        ]
        answer = call.answer.text
        if len(passages) < 3 or not answer or self.settings.context_for(call.app) == "none":
            return Verdict.skipped("the call has no context to be grounded in")
        claims = []
        for start, end in sentence_spans(answer):
            said = set(_WORD.findall(answer[start:end]))
            evidence, source = max(passages, key=lambda p: len(said & set(_WORD.findall(p[0]))))
            claim = Finding(kind="supported", text=answer[start:end], span=(start, end), score=0.05)
            claim.evidence, claim.source = evidence, source
            for stated in _QUANTITY.finditer(answer, start, end):
                rivals = [p for p in passages for q in _QUANTITY.findall(p[0]) if q[1] == stated[2]]
                if rivals and not any(stated[1] in text for text, _ in rivals):
                    claim = Finding(kind="contradicted", text=stated[0], span=stated.span())
                    claim.evidence, claim.source = rivals[0]
                    claim.score, claim.proven = 0.95, True
            claims.append(claim)
        findings = [claim for claim in claims if claim.kind != "supported"]
        return Verdict(
            status="flagged" if findings else "passed",
            score=max((claim.score or 0 for claim in claims), default=0),
            reason=f"{len(findings)} of {len(claims)} claims are not backed by the context",
            findings=findings,
            claims=claims,
        )
