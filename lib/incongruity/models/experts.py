"""Ridge regressions that also score each training post without having seen it or its duplicates.

Both kinds take centred `targets [posts, outputs]` and each post's fold. Each returns the arrays that score
new posts, and the out-of-fold scores of these. Time and memory grow in step with the number of posts.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

Arrays = dict[str, np.ndarray]

CHUNK = 4096
SHARPNESS = 2.0
PENALTIES = (0.1, 1.0, 4.0)
JITTER = 1e-3  # copies among the landmarks make their kernel singular
NGRAM_PENALTY = 3.0
# Hashed, so that a model keeps no word of its posts. These settings are part of the saved format.
HASHING = {"n_features": 2**18, "alternate_sign": False, "norm": None, "dtype": np.float32}
NGRAMS = (
    HashingVectorizer(ngram_range=(1, 2), token_pattern=r"\S+", **HASHING),
    HashingVectorizer(analyzer="char_wb", ngram_range=(2, 5), **HASHING),
)


def kernel(posts: Sequence[np.ndarray], landmarks: Sequence[np.ndarray]) -> np.ndarray:
    """Of unit vectors in one or more views. It is a product over the views, so alike means alike in all."""
    cosines = posts[0] @ landmarks[0].T
    for own, theirs in zip(posts[1:], landmarks[1:], strict=True):
        cosines += own @ theirs.T
    cosines *= SHARPNESS / len(posts)
    cosines -= SHARPNESS
    return np.exp(cosines, out=cosines)


def fit_kernel(
    posts: Sequence[np.ndarray], landmarks: Sequence[np.ndarray], targets: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weights for the kernel on the landmarks (Nyström's method), which is exact if every post is one.

    The penalty is the one with the least out-of-fold error.
    """
    size = len(landmarks[0])
    root = cho_factor(_plus(kernel(landmarks, landmarks), JITTER), lower=True, overwrite_a=True)[0]

    def chunks(fold: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Rows of the fold with their kernel, so that the whole table's never exists."""
        own = np.flatnonzero(folds == fold)
        for rows in np.split(own, range(CHUNK, len(own), CHUNK)):
            yield rows, kernel([view[rows] for view in posts], landmarks)

    def weights(gram: np.ndarray, moments: np.ndarray, penalty: float) -> np.ndarray:
        solved = cho_solve(cho_factor(_plus(gram.copy(), penalty), overwrite_a=True), moments)
        return solve_triangular(root, solved, lower=True, trans="T")

    present = np.unique(folds)
    grams = np.zeros((len(present), size, size), np.float32)
    moments = np.zeros((len(present), size, targets.shape[1]), np.float32)
    for gram, moment, fold in zip(grams, moments, present, strict=True):
        for rows, likeness in chunks(fold):
            features = solve_triangular(root, likeness.T, lower=True, overwrite_b=True)
            gram += features @ features.T
            moment += features @ targets[rows]

    whole = grams.sum(0), moments.sum(0)
    unseen = np.zeros((len(PENALTIES), *targets.shape), np.float32)
    for gram, moment, fold in zip(grams, moments, present, strict=True):
        rest = whole[0] - gram, whole[1] - moment
        candidates = np.array([weights(*rest, penalty) for penalty in PENALTIES])
        for rows, likeness in chunks(fold):
            unseen[:, rows] = likeness @ candidates
    chosen = int(np.square(unseen - targets).sum((1, 2)).argmin())
    return weights(*whole, PENALTIES[chosen]), unseen[chosen]


def _plus(symmetric: np.ndarray, diagonal: float) -> np.ndarray:
    """In place, and transposed, which is the order that LAPACK takes without a copy."""
    symmetric[np.diag_indices(len(symmetric))] += diagonal
    return symmetric.T


def fit_ngrams(texts: Sequence[str], targets: np.ndarray, folds: np.ndarray) -> tuple[Arrays, np.ndarray]:
    """On TF-IDF of word 1-2-grams and character 2-5-grams. One that a single post has counts for nothing."""
    counts = [hashing.transform(texts) for hashing in NGRAMS]

    def fit_rows(is_training: np.ndarray) -> Arrays:
        # The IDF comes from the training rows alone, or held-out rows would score unlike new posts.
        training_counts = [matrix[is_training] for matrix in counts]
        frequencies = np.array([matrix.getnnz(axis=0) for matrix in training_counts])
        idf = np.where(frequencies > 1, 1 + np.log((1 + is_training.sum()) / (1 + frequencies)), 0)
        idf = idf.astype(np.float32)
        # The noise in a score grows as sqrt(rows) / penalty, so this keeps a fold's on the full fit's scale.
        ridge = Ridge(NGRAM_PENALTY * np.sqrt(is_training.mean()), fit_intercept=False, solver="lsqr")
        ridge.fit(_weigh(training_counts, idf), targets[is_training])
        weight = ridge.coef_.reshape(targets.shape[1], -1).T.astype(np.float32)
        return {"ngrams.idf": idf, "ngrams.weight": weight}

    unseen = np.zeros_like(targets)
    for fold in np.unique(folds):
        arrays = fit_rows(folds != fold)
        features = _weigh([matrix[folds == fold] for matrix in counts], arrays["ngrams.idf"])
        unseen[folds == fold] = features @ arrays["ngrams.weight"]
    return fit_rows(np.ones(len(texts), bool)), unseen


def score_ngrams(arrays: Mapping[str, np.ndarray], texts: Sequence[str]) -> np.ndarray:
    counts = [hashing.transform(texts) for hashing in NGRAMS]
    return _weigh(counts, arrays["ngrams.idf"]) @ arrays["ngrams.weight"]


def _weigh(counts: list[sparse.csr_matrix], idf: np.ndarray) -> sparse.csr_matrix:
    for each, weights in zip(counts, idf, strict=True):
        each.data = (1 + np.log(each.data)) * weights[each.indices]
        each.eliminate_zeros()
    return sparse.hstack([normalize(each, copy=False) for each in counts], format="csr")
