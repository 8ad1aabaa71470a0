"""A fitted classical model as plain arrays, so that it is saved without a pickle."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from scipy.special import softmax
from sklearn.pipeline import FeatureUnion
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from incongruity.models.classical import ClassicalConfig


def to_tensors(transform: Any, classifier: Any, classes: int) -> dict[str, Tensor]:
    """`weight [classes, features]` and `bias` give the logits. A class unseen in training gets none."""
    coefficients = getattr(classifier, "coef_", np.zeros((1, 0)))
    weight, bias = np.zeros((classes, coefficients.shape[1])), np.full(classes, -1e30)
    if not weight.size:
        bias[classifier.classes_] = np.log(classifier.class_prior_)
    else:
        bias[classifier.classes_] = 0
        own = classifier.classes_[-len(coefficients) :]  # of two classes, only the second has a row
        weight[own], bias[own] = coefficients, classifier.intercept_
    arrays = {"weight": weight, "bias": bias}
    if isinstance(transform, StandardScaler):
        arrays |= {"mean": transform.mean_, "scale": transform.scale_}
    if isinstance(transform, FeatureUnion):
        for index, (_, vectoriser) in enumerate(transform.transformer_list):
            terms = json.dumps(vectoriser.get_feature_names_out().tolist()).encode()
            arrays |= {f"terms.{index}": np.frombuffer(terms, np.uint8), f"idf.{index}": vectoriser.idf_}
    return {name: torch.tensor(array) for name, array in arrays.items()}


class LinearModel:
    def __init__(self, config: ClassicalConfig, tensors: Mapping[str, Tensor], classes: int) -> None:
        arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
        self.weight, self.bias, self.transform = arrays["weight"], arrays["bias"], config.transform()
        if len(self.bias) != classes:
            raise ValueError(f"they score {len(self.bias)} classes, and not {classes}")
        if isinstance(self.transform, StandardScaler):
            self.transform.mean_, self.transform.scale_ = arrays["mean"], arrays["scale"]
        if isinstance(self.transform, FeatureUnion):
            for index, (_, vectoriser) in enumerate(self.transform.transformer_list):
                vectoriser.set_params(vocabulary=json.loads(arrays[f"terms.{index}"].tobytes()))
                vectoriser.idf_ = arrays[f"idf.{index}"]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        features = self.transform.transform(inputs) if self.weight.size else np.zeros((len(inputs), 0))
        return softmax(features @ self.weight.T + self.bias, axis=1)
