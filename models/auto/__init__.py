"""The default recipe."""

from typing import Any, ClassVar

import numpy as np

from ..model_file import State
from ..recipe import Recipe
from ..terms import normalise
from ..tfidf import Vocabulary


class AutoRecipe(Recipe):
    defaults: ClassVar[dict[str, Any]] = {"pretrained": True}

    def prepare(self, item: str) -> str:
        return normalise(item)

    def fit(self, inputs: list[str], labels: np.ndarray, n_types: int) -> None:
        from sklearn.linear_model import Ridge

        self.vocabulary = Vocabulary.learn(inputs)
        targets = np.eye(n_types)[labels] - 1 / n_types
        ridge = Ridge(0.3, fit_intercept=False).fit(self.vocabulary.matrix(inputs), targets)
        self.weights = np.ascontiguousarray(ridge.coef_.T, dtype=np.float32)

    def scores(self, inputs: list[str]) -> np.ndarray:
        return np.array(
            [values @ self.weights[columns] for columns, values in map(self.vocabulary.vector, inputs)]
        )

    def state(self) -> State:
        return {"vocabulary": vars(self.vocabulary), "weights": self.weights}

    def restore(self, state: State) -> None:
        self.vocabulary, self.weights = Vocabulary(**state["vocabulary"]), state["weights"]
