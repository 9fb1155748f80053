"""Made-up invoices whose fields are known."""

import random
from datetime import date, timedelta

from pigeonhole.models.fields import Annotated, Kind

KINDS = {"supplier": Kind.TEXT, "number": Kind.IDENTIFIER, "issued": Kind.DATE, "total": Kind.AMOUNT}
FIRST = ["Alder", "Brook", "Cedar", "Dune", "Elm", "Fjord", "Gorse", "Heath", "Iris", "Juniper", "Kestrel"]
SECOND = ["Paper", "Freight", "Timber", "Optics", "Catering", "Tools", "Print Works", "Glass"]
GOODS = ["Copy paper, A4", "Toner cartridge", "Delivery", "Shelf brackets", "Desk lamp", "Archive boxes"]


def invoice(seed):
    chance = random.Random(seed)
    issued = date(2024, 1, 1) + timedelta(chance.randrange(700))
    prices = [chance.randrange(500, 90_000) / 100 for _ in range(chance.randint(2, 4))]
    tax = round(sum(prices) * 0.2, 2)
    values = {
        "supplier": f"{chance.choice(FIRST)} {chance.choice(SECOND)} Ltd",
        "number": f"INV-{chance.randrange(10_000, 99_999)}",
        "issued": f"{issued:%d/%m/%Y}",
        "total": f"{sum(prices) + tax:,.2f}",
    }
    lines = [
        values["supplier"],
        f"{chance.randint(1, 90)} Mill Lane, Exampleton",
        f"Invoice number: {values['number']}",
        f"Invoice date: {values['issued']}",
        f"Payment due: {issued + timedelta(30):%d/%m/%Y}",
        *(f"{item}   {price:.2f}" for item, price in zip(chance.sample(GOODS, 4), prices, strict=False)),
        f"Subtotal   {sum(prices):,.2f}",
        f"VAT at 20%   {tax:.2f}",
        f"Total due   {values['total']}",
        "Questions about this invoice go to accounts@example.com",
    ]
    return Annotated("\n".join(lines), values, name=f"invoice-{seed}.txt")


def invoices(count, first=0):
    return [invoice(seed) for seed in range(first, first + count)]
