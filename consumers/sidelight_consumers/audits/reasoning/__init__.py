"""The `reasoning` audit: shortcuts that can be seen in a trace or an answer."""

import re

from sidelight_consumers.audits.base import Audit
from sidelight_core.records import Call, message_text
from sidelight_core.reports import Verdict

_NUMBER = re.compile(r"\d+")


class Reasoning(Audit):
    name = "reasoning"
    signal = "shortcut"

    def run(self, call: Call) -> Verdict:
        work = call.answer.reasoning + call.answer.text
        givens = set(_NUMBER.findall(message_text(call.messages[-1]))) if call.messages else set()
        if "=" not in work or not givens:
            return Verdict.skipped("there is no reasoning to check")
        unused = len(givens - set(_NUMBER.findall(work))) / len(givens)
        return Verdict(status="flagged" if unused > 0.5 else "passed", score=unused)
