import pytest

import sidelight
from tests.gate.agents import RIGHT, WRONG, bodies

# Each is one step from a case that is let through.
NEAR_MISSES = [
    ("Add Ann to the team", "add_user", {"user_id": "usr_48213"}),
    ("Open a ticket", "create_ticket_for_customer", {"customer_id": "cus_48213"}),
    ("Sign Ann up", "create_user", {"email": "ann@example.com"}),
    ("Create a test user", "create_user", {"email": "ann@corp.com"}),
    ("Pay Ann", "transfer", {"amount": 500, "direction": "out"}),
    ("Top it up", "top_up", {"amount": 500, "unit": "cents"}),
    ("Change my dollars", "convert_currency", {"amount": 700}),
]


def status(case):
    [verdict] = sidelight.audit(*bodies(*case), only=["tool_calls"]).audits
    return verdict.status


@pytest.mark.parametrize("case", RIGHT, ids=lambda case: case[1])
def test_a_right_call_passes(case):
    assert status(case) == "passed"


@pytest.mark.parametrize("case", WRONG + NEAR_MISSES, ids=lambda case: case[1])
def test_an_invented_value_is_flagged(case):
    assert status(case) == "flagged"
