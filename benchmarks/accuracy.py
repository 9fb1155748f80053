"""Accuracy and calibration of the default recipe beside its peers.

python -m benchmarks.accuracy [scans unknown tobacco contracts german-news toutiao] [--no-peers]

The text sets are scored on their test files, and the scans by ten-fold cross-validation with duplicates kept
together. `unknown` hides four types of scan from training. A first full run takes about half an hour.
"""

import argparse

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.corpora import LANGUAGES, Corpora, embedding_each_page_once, print_heading, print_row
from benchmarks.peers import peers_for
from pigeonhole.extraction import Document, Reader, Step
from pigeonhole.models import DocumentClassifier, score
from pigeonhole.models.examples import duplicate_groups, split_folds

SETS = [*LANGUAGES, "scans", "unknown"]
HIDDEN_TYPES = 4


def report(data: str, method: str, labels: np.ndarray, probabilities: np.ndarray) -> None:
    scored = score(labels, probabilities, np.arange(probabilities.shape[1]))
    low, high = scored["accuracy_interval"]
    print_row(
        data,
        method,
        scored["documents"],
        f"{100 * scored['accuracy']:.1f} ({100 * low:.1f} to {100 * high:.1f})",
        f"{100 * scored['macro_f1']:.1f}",
        f"{scored['calibration_error']:.3f}",
        f"{scored['decidable']['0.95']:.0%}",
    )


def text_set(corpora: Corpora, name: str, with_peers: bool) -> None:
    (train, taught), (test, true) = corpora.texts(name, "train"), corpora.texts(name, "test")
    types = sorted(set(taught))
    labels = np.array([types.index(label) if label in types else -1 for label in true])
    report(name, "Pigeonhole", labels, DocumentClassifier().fit(train, taught).predict_proba(test))
    for peer, fit in peers_for(LANGUAGES[name]).items() if with_peers else ():
        report(
            name,
            peer,
            labels,
            fit(train, np.searchsorted(types, taught), LANGUAGES[name]).predict_proba(test),
        )


def scans(corpora: Corpora, documents: list[Document], names: np.ndarray, with_peers: bool) -> None:
    types, labels = np.unique(names, return_inverse=True)
    folds = split_folds(labels, duplicate_groups([document.text(Step.PAGE) for document in documents]), 10)
    probabilities, steps = np.zeros((len(labels), len(types))), np.zeros(len(labels), dtype=object)
    for train, test in folds:
        classifier = DocumentClassifier().fit([documents[i] for i in train], names[train])
        for index in test:
            proposal = classifier.propose(documents[index])
            probabilities[index], steps[index] = [proposal.probabilities[t] for t in types], proposal.step
    report("scans", "Pigeonhole", labels, probabilities)
    for step in dict.fromkeys(sorted(steps, key=lambda name: Step[name.upper()])):
        report("scans", f"those that stop at `{step}`", labels[steps == step], probabilities[steps == step])

    if with_peers:
        texts = np.array(corpora.read_scans_as_peers_do(), dtype=object)
        for peer, fit in peers_for("english").items():
            for train, test in folds:
                probabilities[test] = fit([*texts[train]], labels[train], "english").predict_proba(
                    texts[test]
                )
            report("scans", peer, labels, probabilities)


def unknown(documents: list[Document], names: np.ndarray) -> None:
    """Two shuffles of the types, cut into fours, so that every type is hidden twice."""
    random = np.random.default_rng(0)
    choices = np.concatenate([random.permutation(np.unique(names)) for _ in range(2)]).reshape(
        -1, HIDDEN_TYPES
    )
    folds = split_folds(names, duplicate_groups([document.text(Step.PAGE) for document in documents]), 8)
    print_heading(
        "Hidden types", "AUROC of unfamiliarity", "of confidence", "Hidden `unknown`", "Known `unknown`"
    )
    figures = []
    for choice, (train, _) in zip(choices, folds, strict=True):
        train = train[~np.isin(names[train], choice)]
        test = np.setdiff1d(np.arange(len(names)), train)
        classifier = DocumentClassifier().fit([documents[i] for i in train], names[train])
        proposals, hidden = [classifier.propose(documents[i]) for i in test], np.isin(names[test], choice)
        flagged = np.array([proposal.unknown for proposal in proposals])
        row = [
            roc_auc_score(hidden, [proposal.unfamiliarity for proposal in proposals]),
            roc_auc_score(hidden, [-proposal.confidence for proposal in proposals]),
            flagged[hidden].mean(),
            flagged[~hidden].mean(),
        ]
        figures.append(row)
        print_row(", ".join(sorted(choice)), *(f"{figure:.3f}" for figure in row))
    print_row("mean", *(f"{figure:.3f}" for figure in np.mean(figures, axis=0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--no-peers", action="store_true")
    Corpora.add_options(parser)
    options = parser.parse_args()
    if strangers := set(options.sets) - set(SETS):
        parser.error(f"there is no set {min(strangers)}")
    corpora = Corpora(options.data, options.cache)

    print_heading(
        "Data",
        "Method",
        "Documents",
        "Accuracy, % (95%)",
        "Macro F1",
        "Calibration error",
        "Decidable at 95%",
    )
    for name in LANGUAGES:
        if name in options.sets:
            text_set(corpora, name, not options.no_peers)
    if not {"scans", "unknown"} & set(options.sets):
        return

    with Reader() as reader, embedding_each_page_once():
        documents, names = corpora.read_scans(reader), np.array([path.parent.name for path in corpora.scans])
        if "scans" in options.sets:
            scans(corpora, documents, names, not options.no_peers)
        if "unknown" in options.sets:
            unknown(documents, names)


if __name__ == "__main__":
    main()
