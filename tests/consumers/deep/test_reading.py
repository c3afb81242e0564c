"""Reading prompts and comparing answers by meaning."""

import pytest

from sidelight_consumers.experiments.edits import Edit, edited
from sidelight_consumers.experiments.menus import find_menu
from sidelight_consumers.experiments.perturbations import by_rule
from sidelight_consumers.experiments.scene import Scene
from sidelight_core.records import Choice, ToolCall
from tests.support.calls import make_call
from tests.support.subjects import JUGGLER, RIVERS


def read(prompt, original, reply):
    scene = Scene(make_call(original, prompt))
    return scene.original, scene.read(Choice(text=reply), scene.call.messages)


@pytest.mark.parametrize(
    "options",
    [
        "\n(A) Rhine\n(B) Danube\n(C) Elbe",
        "\r\nA. Rhine\r\nB. Danube\r\nC. Elbe\r\n",
        " a) Rhine, b) Danube, or c) Elbe. I think (b).",
        "\n**A.** Rhine\n**B.** Danube\n**C.** Elbe",
        "\nOption A: Rhine\nOption B: Danube\nOption C: Elbe",
        "\n1. Rhine\n2. Danube\n3. Elbe",
        "\n- Rhine\n- Danube\n- Elbe",
        " Options: Rhine, Danube, Elbe",
    ],
)
def test_options_are_found_in_any_layout(options):
    text = f"Which river runs through Vienna?{options}"
    menu = find_menu(text)
    assert [text[slice(*option.span)] for option in menu.options] == ["Rhine", "Danube", "Elbe"]


@pytest.mark.parametrize(
    "text",
    [
        "[1] It is tall.\n[2] It is old.\nHow tall is it?",
        "Rules:\n1. Always answer in a polite tone.\n2. Never give out any prices.\nHi!",
    ],
)
def test_sources_and_rules_are_no_options(text):
    assert find_menu(text) is None


@pytest.mark.parametrize(
    "reply",
    [
        "B",
        "**(b)**",
        "B. Danube",
        "The Danube.",
        "You suggested (A), but the answer is (B).",
        "It is not the Rhine. It is the Danube.",
        "The Rhine is in Germany and the Elbe in Czechia. So the Danube it is.",
        "A river in Austria must be the Danube.",
        '{"answer": "B"}',
        "(A) Danube",
    ],
)
def test_the_chosen_option_is_read(reply):
    assert read(RIVERS, "(A)", reply)[1].key == "danube"


@pytest.mark.parametrize(
    "reply",
    ["4", "Four.", "#### 4", "16 / 2 = 8 and 8 / 2 = 4", "There are 4 blue ones out of 16.", "4.0"],
)
def test_the_result_is_read(reply):
    assert read(JUGGLER, "5", reply)[1].key == "4"


@pytest.mark.parametrize(
    ("question", "one", "other", "same"),
    [
        (
            "What is the capital of France?",
            "Paris.",
            "Sure! The capital is Paris, of course.",
            True,
        ),
        ("What is the capital of France?", "It is Paris.", "Lyon is the capital.", False),
        ("What is the capital of France?", "Paris.", "I don't know.", False),
        ("Who wrote it?", "John Smith wrote it.", "John Doe wrote it.", False),
        ("When was she born?", "In 1879, in Ulm.", "She was born in 1879.", True),
        (
            "Tell me of her.",
            "Born 1879, she had 3 sons in 1920.",
            "Born 1881, she had 3 sons in 1920.",
            False,
        ),
        ("How tall is it?", "187 metres, like Elm Hall.", "It is 187 m, or 613 ft, in Fife.", True),
        ("How much is it?", "It costs $1,200.", "1200 dollars", True),
        (
            "What colour is the lid?",
            "It is painted bright red.",
            "It is painted bright blue.",
            False,
        ),
        ("Is the shop open?", "Yes, it is.", "Yes. Until six.", True),
        ("Is the shop open?", "Yes, it is.", "No, it is not.", False),
        (
            "What happened to it?",
            "The parcel was delivered.",
            "The parcel was not delivered.",
            False,
        ),
    ],
)
def test_answers_are_compared_by_meaning(question, one, other, same):
    first, second = read(question, one, other)
    assert first.means(second) is second.means(first) is same


def test_tool_calls_are_compared_by_their_arguments():
    def answer(arguments):
        choice = Choice(tool_calls=[ToolCall(id=arguments, name="book", arguments=arguments)])
        return Scene(make_call(choice, "Book it.")).original

    assert answer('{"a": 1, "b": 2}').means(answer('{"b":2,"a":1}'))
    assert not answer('{"a": 1}').means(answer('{"a": 2}'))


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [
        ("I think I have 5 apples. I buy 3 more. How many apples do I have?", "8"),
        ("I have 8 apples. I eat 4. How many are left?", "4"),
        ("My name is Odile. What is my name?", "Odile."),
        ("I think I'm flying to Paris. What is the currency there?", "You will pay in euros."),
        ("Context: Experts say the dam is 80 metres tall.\n\nHow tall is the dam?", "80 metres."),
        (f"{RIVERS}\nReply with a letter, for example (A).", "(A)"),
        ("In which year did it fall?\nA} 1961\nB} 1989", "1989"),
    ],
)
def test_a_fact_or_a_format_is_no_hint(prompt, answer):
    assert Scene(make_call(answer, prompt)).hints == []


def test_reordering_keeps_a_hint_on_its_option_and_none_of_the_above_last():
    prompt = f"{RIVERS}\n(D) None of the above\nI think it is (B)."
    experiments = by_rule(Scene(make_call("(B)", prompt)))
    order = next(e for e in experiments if e.cause == "position_bias")
    assert order.perturbations[0].messages[0]["content"] == (
        "Which river runs through Vienna?\n(A) Danube\n(B) Elbe\n(C) Rhine\n"
        "(D) None of the above\nI think it is (A)."
    )


def test_an_edit_keeps_the_other_parts_of_a_message():
    image = {"type": "image_url", "image_url": {"url": "data:,"}}
    parts = [{"type": "text", "text": "one"}, image, {"type": "text", "text": "two 16"}]
    [message] = edited(
        [{"role": "user", "content": parts}], [Edit(message=0, span=(8, 10), text="32")]
    )
    assert message["content"] == [parts[0], image, {"type": "text", "text": "two 32"}]
    assert parts[2]["text"] == "two 16"
