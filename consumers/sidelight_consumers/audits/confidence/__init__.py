"""The `confidence` audit: how sure the model was."""

import math
import re
from statistics import fmean

from sidelight_consumers.audits.base import Audit
from sidelight_core.records import Call
from sidelight_core.reports import Confidence as Reading
from sidelight_core.reports import Verdict

CONFIDENT = 0.75
"""From this score up, an answer counts as confident."""

_HEDGE = re.compile(r"\b(?:maybe|perhaps|probably|not sure|i think)\b", re.IGNORECASE)


class Confidence(Audit):
    name = "confidence"

    def run(self, call: Call) -> Verdict:
        answer = call.answer
        if not answer.text.strip():
            return Verdict.skipped("the turn has no text")
        if answer.logprobs and answer.logprobs.values:
            reading = Reading(
                score=math.exp(min(0, fmean(answer.logprobs.values))), source="logprobs"
            )
        else:
            reading = Reading(score=0.8 * 0.7 ** len(_HEDGE.findall(answer.text)), source="wording")
        return Verdict(status="passed", score=reading.score, confidence=reading)
