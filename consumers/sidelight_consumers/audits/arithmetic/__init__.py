"""The `arithmetic` audit: each calculation the model states is worked out exactly."""

import operator
import re
from fractions import Fraction

from sidelight_consumers.audits.base import Audit
from sidelight_core.records import Call
from sidelight_core.reports import Finding, Verdict

_SUM = re.compile(
    r"(?<![-+*/×\d.] )(?<![\w.,])(\d{1,9}) ([-+*×]) (\d{1,9}) = (\d{1,18})(?![.,]?\d)"
)
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "×": operator.mul}


class Arithmetic(Audit):
    name = "arithmetic"
    signal = "hallucination"

    def run(self, call: Call) -> Verdict:
        sums = list(_SUM.finditer(call.answer.text))
        if not sums:
            return Verdict.skipped("the answer states no calculation")
        findings = [
            Finding(
                kind="wrong_calculation",
                text=s[0],
                span=s.span(),
                evidence=f"{s[1]} {s[2]} {s[3]} = {value}",
                proven=True,
            )
            for s in sums
            if (value := _OPERATIONS[s[2]](Fraction(s[1]), Fraction(s[3]))) != Fraction(s[4])
        ]
        return Verdict(
            status="flagged" if findings else "passed",
            score=float(bool(findings)),
            reason=f"{len(findings)} of {len(sums)} calculations are wrong",
            findings=findings,
        )
