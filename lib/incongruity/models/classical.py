"""Baselines that scikit-learn fits: the majority class, TF-IDF and a linear probe.

None weighs its classes, as the neural models do not either.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler


@dataclass(frozen=True)
class ClassicalConfig(ABC):
    """A transform that is fitted on training rows, and candidate classifiers that validation picks from."""

    @abstractmethod
    def transform(self) -> Any: ...

    @abstractmethod
    def candidates(self) -> Mapping[str, Any]: ...

    def inputs(self, texts: pd.Series, pooled: Mapping[str, Mapping[str, np.ndarray]]) -> np.ndarray:
        """What the transform reads. `pooled[modality]` has each row's `summary` and `mean` state."""
        return texts.to_numpy(dtype=object)


@dataclass(frozen=True)
class MajorityConfig(ClassicalConfig):
    """Gives every post the training rows' class shares."""

    def transform(self) -> Any:
        return FunctionTransformer()

    def candidates(self) -> Mapping[str, Any]:
        return {"prior": DummyClassifier(strategy="prior")}


@dataclass(frozen=True)
class TfidfConfig(ClassicalConfig):
    """Logistic regression on word 1-2-grams and character 2-5-grams."""

    def transform(self) -> Any:
        return make_union(
            TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\S+", sublinear_tf=True),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2),
        )

    def candidates(self) -> Mapping[str, Any]:
        return _logistic(0.25, 0.5, 1, 2, 4, 8, 16)


@dataclass(frozen=True)
class ProbeConfig(ClassicalConfig):
    """Logistic regression on the standardised mean word, image class token and mean patch."""

    def inputs(self, texts: pd.Series, pooled: Mapping[str, Mapping[str, np.ndarray]]) -> np.ndarray:
        parts = (("text", "mean"), ("image", "summary"), ("image", "mean"))
        return np.hstack([pooled[modality][kind] for modality, kind in parts if modality in pooled])

    def transform(self) -> Any:
        return StandardScaler()

    def candidates(self) -> Mapping[str, Any]:
        return _logistic(1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 1)


def _logistic(*strengths: float) -> dict[str, LogisticRegression]:
    return {f"C={c:g}": LogisticRegression(C=c, max_iter=2000) for c in strengths}
