from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidelight_consumers.text.quantities import quantities


def only(text, language="en"):
    [quantity] = quantities(text, language)
    return quantity


@pytest.mark.parametrize(
    ("text", "language", "value", "kind"),
    [
        ("two hundred and five", "en", 205, "number"),
        ("$1,200.00", "en", 1200, "money"),
        ("$ 160 million", "en", 160_000_000, "money"),
        ("$4.83B", "en", 4_830_000_000, "money"),
        ("1 1/2 cups", "en", Fraction(3, 2), "measure"),
        ("-5°C", "en", -5, "measure"),
        ("45 per cent", "en", 45, "percent"),
        ("in 1889", "en", 1889, "year"),
        ("April 15th, 2023", "en", 20230415, "date"),
        ("9:30 pm", "en", 21 * 60 + 30, "time"),
        ("the 3rd", "en", 3, "ordinal"),
        ("(415) 555-0142", "en", 4155550142, "code"),
        ("1.250,50 €", "de", Fraction(2501, 2), "money"),
        ("dreihundertdreißig Meter", "de", 330, "measure"),
        ("2 460 mètres", "fr", 2460, "measure"),
        ("treinta y dos", "es", 32, "number"),
        ("三十天", "zh", 30, "measure"),
        ("1889年3月31日", "zh", 18890331, "date"),
        ("٨٢٨", "ARABIC", 828, "number"),
    ],
)
def test_a_number_is_read_by_its_meaning(text, language, value, kind):
    quantity = only(text, language)
    assert (quantity.value, quantity.kind) == (value, kind)


@pytest.mark.parametrize("text", ["HAT136", "COVID-19", "user_3668", "several hundred", "often"])
def test_what_is_no_number(text):
    assert quantities(text) == []


@pytest.mark.parametrize(
    ("stated", "source", "same"),
    [
        ("two", "2", True),
        ("$1200", "$1,200.00", True),
        ("$4.8 billion", "$4.83 billion", True),
        ("about 1,083 feet", "330 metres", True),
        ("two years", "24 months", True),
        ("350°F", "177°C", True),
        ("nearly 500", "480", True),
        ("over 300", "330", True),
        ("3 pm", "15:00", True),
        ("12 June", "2025-06-12", True),
        ("2025", "12 June 2025", True),
        ("3 April 2024", "03/04/2024", True),
        ("50%", "0.5", True),
        ("500", "480", False),
        ("4", "3.5", False),
        ("1890", "1889", False),
        ("over 400", "330", False),
        ("330 feet", "330 metres", False),
        ("€25", "$25", False),
        ("$4.83 million", "$4.83 billion", False),
        ("9:30 pm", "9:30 am", False),
        ("12 June 2025", "June 2025", False),
    ],
)
def test_whether_one_number_restates_another(stated, source, same):
    assert only(stated).matches(only(source)) is same


def test_both_ends_of_a_range_get_its_unit():
    assert [(q.value, q.unit) for q in quantities("10-15 minutes")] == [
        (10, "minute"),
        (15, "minute"),
    ]


PIECES = [*"0123456789.,:/- $%°²½٣月年", "May ", "pm", " million", "two ", " ſec", "İ", "th"]


@settings(max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.sampled_from(["en", "de", "zh"])
)
def test_any_text_gives_ordered_numbers_that_match_themselves(text, language):
    done = 0
    for quantity in quantities(text, language):
        assert done <= quantity.start < quantity.end <= len(text)
        assert quantity.matches(quantity)
        done = quantity.end
