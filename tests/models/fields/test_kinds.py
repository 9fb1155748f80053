from datetime import date
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_currency
from hypothesis import given, settings
from hypothesis import strategies as st

from pigeonhole.models.fields import FieldError, Kind, find_locale, find_patterns, meanings

LOCALES = st.sampled_from(
    ["en_GB", "en_US", "de", "fr", "es", "de_CH", "sv", "ja", "zh", "pt_BR", "nl", "en_IN"]
)
quick = settings(max_examples=50, derandomize=True, deadline=None)


@pytest.mark.parametrize(
    ("text", "locale", "expected"),
    [
        ("04/06/2018", "en_GB", ["2018-06-04"]),
        ("04/06/2018", "en-US", ["2018-04-06"]),
        ("04/06/2018", "en", ["2018-04-06", "2018-06-04"]),
        ("04/06/2018", "ja", ["2018-04-06", "2018-06-04"]),
        ("25/12/2018", "en", ["2018-12-25"]),
        ("25/12/2018", "en_US", ["2018-12-25"]),
        ("2018-03-04", "de", ["2018-03-04"]),
        ("2018-03-04T10:30:00Z", "en_GB", ["2018-03-04"]),
        ("20180428", "en", ["2018-04-28"]),
        ("24 MAR 18", "zh", ["2018-03-24"]),
        ("Monday, March 5th, 2018", "en", ["2018-03-05"]),
        ("June 5, 18", "en_GB", ["2018-06-05"]),
        ("mar. 1er août 2023", "fr", ["2023-08-01"]),
        ("２０２４年３月５日", "ja", ["2024-03-05"]),
        ("March 2018", "en_GB", []),
        ("5 March", "en_GB", []),
        ("31/02/2018", "en_GB", []),
        ("99999999999999999999 1 12", "en", []),
    ],
)
def test_dates(text, locale, expected):
    assert meanings(Kind.DATE, text, locale) == expected


@pytest.mark.parametrize(
    ("text", "locale", "expected"),
    [
        ("1,234", "en_GB", ["1234"]),
        ("1,234", "de", ["1.234"]),
        ("1,234", "en", ["1.234", "1234"]),
        ("1.200", "en", ["1.200", "1200"]),
        ("1.234,50 €", "en_US", ["1234.50"]),
        ("12.50", "de", ["12.50"]),
        ("1 234,50 euros", "fr", ["1234.50"]),
        ("CHF 1'234.50", "en", ["1234.50"]),
        ("Rs.1,23,456/-", "en_IN", ["123456"]),
        ("120,- EUR", "de", ["120"]),
        ("-$8.20", "en", ["-8.20"]),
        ("(8.20)", "en", ["-8.20"]),
        ("8,20-", "de", ["-8.20"]),
        ("RM .50", "en", ["0.50"]),
        ("$1.5 million", "en_US", []),
        ("12k", "en_US", []),
        ("2 x 4.50", "en", []),
        ("1.2.3", "en", []),
    ],
)
def test_amounts(text, locale, expected):
    assert meanings(Kind.AMOUNT, text, locale) == expected


@quick
@given(st.dates(date(2000, 1, 1), date(2040, 1, 1)), LOCALES, st.sampled_from(["short", "medium", "long"]))
def test_a_date_written_under_a_locale_is_read_back(day, locale, width):
    assert meanings(Kind.DATE, format_date(day, width, locale), locale) == [day.isoformat()]


@quick
@given(st.integers(-(10**10), 10**10), LOCALES)
def test_an_amount_written_under_a_locale_is_read_back(cents, locale):
    amount = Decimal(cents) / 100
    [read] = meanings(Kind.AMOUNT, format_currency(amount, "EUR", locale=locale), locale)
    assert Decimal(read) == amount


@quick
@given(st.text("0123456789²٣.,/-: '(marMAY$", max_size=14), LOCALES)
def test_any_text_gives_meanings_or_none(text, locale):
    assert all(date.fromisoformat(day) for day in meanings(Kind.DATE, text, locale))
    assert all(Decimal(amount).is_finite() for amount in meanings(Kind.AMOUNT, text, locale))


def test_an_unknown_locale_is_named():
    with pytest.raises(FieldError, match="'klingon' is not a locale"):
        find_locale("klingon")


def test_patterns():
    text = (
        "Am 3. März 2024 und 01.04.24, nicht 39.39.2024. Summe 1.234,50 €, Rabatt -10,00, Porto $5.\n"
        "IBAN DE89 3704 0044 0532 0130 00 BIC X, BE68 5390 0754 7034 BANK,\n"
        "nicht DE89 3704 0044 0532 0130 01.\n"
        "An buchhaltung@example.org. Version 1.2.3"
    )
    assert [(pattern, text[start:end]) for start, end, pattern in find_patterns(text, "de")] == [
        ("date", "3. März 2024"),
        ("date", "01.04.24"),
        ("amount", "1.234,50"),
        ("amount", "-10,00"),
        ("amount", "5"),
        ("iban", "DE89 3704 0044 0532 0130 00"),
        ("iban", "BE68 5390 0754 7034"),
        ("email", "buchhaltung@example.org"),
    ]
