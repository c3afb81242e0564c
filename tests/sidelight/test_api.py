import doctest

import pytest
from openai.types.chat import ChatCompletion

import sidelight
from tests.support.calls import RIGHT, WRONG, tower_messages
from tests.support.upstream import completion


def test_the_public_names_are_these_and_all_load():
    assert " ".join(getattr(sidelight, name).__name__ for name in sidelight.__all__) == (
        "Audit Call Finding Report Settings SidelightError Verdict audit audit_async"
    )


def test_the_example_in_the_docstring():
    assert doctest.testmod(sidelight) == (0, 3)


def test_the_sdks_own_objects_are_accepted():
    response = ChatCompletion(**completion(WRONG))
    earlier = ChatCompletion(**completion("Hello.")).choices[0].message
    report = sidelight.audit({"model": "m", "messages": [earlier, *tower_messages()]}, response)
    assert (report.model, report.audit("grounding").findings[0].text) == ("m", "410 metres")


async def test_both_forms_work_inside_an_event_loop():
    assert sidelight.audit(tower_messages(), RIGHT).hallucination.status == "passed"
    report = await sidelight.audit_async(tower_messages(), WRONG, only=["grounding"])
    assert [(a.name, a.status) for a in report.audits] == [("grounding", "flagged")]


def test_per_app_settings_apply():
    settings = sidelight.Settings(context="chat=none")
    report = sidelight.audit(tower_messages(), WRONG, app="chat", settings=settings)
    assert report.audit("grounding").status == "skipped"


@pytest.mark.parametrize("more", [{"depth": "shallow"}, {"response": {"text": "hi"}}])
def test_bad_input_raises_the_public_error(more):
    with pytest.raises(sidelight.SidelightError):
        sidelight.audit(**{"request": "Hi", "response": "Hello", **more})
