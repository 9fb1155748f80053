from decimal import Decimal
from io import BytesIO

import pypdfium2
import pytest
from PIL import Image

from pigeonhole.sandbox.samples import FORMS, KINDS, sample


def pdf_text(pdf):
    with pypdfium2.PdfDocument(pdf) as document:
        return document[0].get_textpage().get_text_range()


@pytest.mark.parametrize("kind", KINDS)
def test_samples_vary_fit_their_page_and_say_the_same_as_pdf(kind):
    samples = [sample(kind, seed) for seed in range(30)]
    assert len({item.text for item in samples}) == 30
    assert all(item.sheet.y > 40 and not set(item.text) & set("{}") for item in samples)
    assert "".join(pdf_text(samples[0].pdf()).split()) == "".join(samples[0].text.split())


def test_a_seed_gives_the_same_bytes():
    assert all(sample("letter", 4).file(form) == sample("letter", 4).file(form) for form in FORMS)


def test_scans_are_pictures_without_text():
    invoice = sample("invoice")
    darkest, lightest = Image.open(BytesIO(invoice.scan())).getextrema()
    assert darkest < 100 < 230 < lightest
    assert pdf_text(invoice.scanned_pdf()) == ""


def test_an_invoice_prints_its_true_fields():
    for invoice in (sample("invoice", seed) for seed in range(30)):
        assert invoice.fields.keys() == {"number", "date", "supplier", "total"}
        assert all(printed in invoice.text for printed in invoice.fields.values())
        assert Decimal(invoice.fields["total"].replace(",", "")) == invoice.values["total"]
