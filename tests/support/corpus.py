"""Small made-up corpora, for testing the classifier."""

import random

from pigeonhole.models import DocumentClassifier

TOPICS = {
    "bill": "invoice total amount due payment tax subtotal quantity price remit balance account",
    "lease": "tenant landlord premises rent term deposit clause hereby party notice sublet repairs",
    "menu": "soup roasted garlic salad dessert butter served cream lemon grilled cheese pepper",
    "rechnung": "Rechnung Betrag fällig Zahlung Steuer Menge Preis Überweisung Konto Summe Lieferung Skonto",
    "通知": "会议 通知 全体 员工 时间 地点 参加 部门 安排 准时 办公室 议程",
}
FILLER = "the of and to in for with on this that will be is are from by at as we your our please"


def text(topic, seed, words=40, signal=0.5):
    """`signal` is the share of words that belong to the topic; the rest are filler or belong to any."""
    chance = random.Random(f"{topic} {seed}")
    own, noise = TOPICS[topic].split(), FILLER.split()
    if signal < 0.5:
        noise += " ".join(TOPICS.values()).split()
    return " ".join(chance.choice(own if chance.random() < signal else noise) for _ in range(words))


def corpus(counts, first_seed=0, **shape):
    pairs = [
        (text(topic, first_seed + n, **shape), topic) for topic, count in counts.items() for n in range(count)
    ]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def plain(**settings):
    """A classifier that needs no pretrained weights."""
    return DocumentClassifier(options={"pretrained": False}, **settings)
