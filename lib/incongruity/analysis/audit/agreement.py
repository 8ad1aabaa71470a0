"""How far annotators agree, and the ceiling that their disagreement puts on ROC-AUC.

The ceiling's model: each post has a rate at which annotators call it positive, the rates follow a beta
distribution, and votes are independent given the rate. No score can rank the majority labels better than
the rate itself. The fit is to the votes within each class, so a set that was rebalanced by label gives
the same ceiling.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaln, expit, logsumexp
from scipy.stats import beta, binom

from incongruity.analysis.audit.finding import Finding, percent
from incongruity.data.corpus import Corpus

RESAMPLES = 200
FOLLOWS_VOTES = 0.98
SMALLEST = 50  # posts of each class, for a ceiling


def agreement_finding(corpus: Corpus) -> Finding | None:
    votes = corpus.table.filter(regex=r"^votes_\d+$").to_numpy()
    labels, votes = corpus.labels()[votes.sum(1) >= 2], votes[votes.sum(1) >= 2]
    if not len(votes):
        return None
    size = {
        "rows": len(votes),
        "unanimous": float((votes.max(1) == votes.sum(1)).mean()),
        "label_is_majority": float((votes[np.arange(len(votes)), labels] == votes.max(1)).mean()),
        "alpha": krippendorff_alpha(votes),
    }
    message = (
        f"Annotators are unanimous on {percent(size['unanimous'])} of {len(votes):,} posts, and "
        f"Krippendorff's alpha is {size['alpha']:.2f}, where 0 is chance and 1 is perfect."
    )
    panel = int(np.bincount(votes.sum(1)).argmax())
    tally = np.bincount(votes[votes.sum(1) == panel, -1], minlength=panel + 1)
    sides = np.bincount(_is_positive(panel), tally)
    if size["label_is_majority"] < FOLLOWS_VOTES:
        message += (
            f" The label is the commonest vote on only {percent(size['label_is_majority'])} of them, so the "
            "votes put no ceiling on scores against it. Check where the label comes from."
        )
    elif votes.shape[1] == 2 and panel >= 3 and sides.min() >= SMALLEST:
        draws = np.random.default_rng(0).multinomial(tally.sum(), tally / tally.sum(), RESAMPLES)
        low, high = np.quantile([auc_ceiling(draw) for draw in draws], [0.025, 0.975]).tolist()
        size |= {"ceiling": auc_ceiling(tally), "ci_low": low, "ci_high": high}
        message += (
            f" A model that knew each post's true share of positive votes would reach a ROC-AUC of about "
            f"{100 * size['ceiling']:.1f} ({100 * low:.1f} to {100 * high:.1f}) against the majority of "
            f"{panel} votes. That assumes interchangeable annotators who vote independently, and shares that "
            "follow a beta distribution. Read scores against this ceiling, and not against 100."
        )
    else:
        message += (
            f" A ceiling on ROC-AUC needs two classes, three votes a post and {SMALLEST} posts of each class."
            " Expect errors on the posts that divide the annotators."
        )
    return Finding("agreement", message, size)


def krippendorff_alpha(votes: np.ndarray) -> float:
    """For nominal classes. `votes [posts, classes]` are counts, at least two a post."""
    cast, totals = votes.sum(1), votes.sum(0).astype(float)
    observed = ((cast**2 - (votes**2).sum(1)) / (cast - 1)).sum()
    expected = (totals.sum() ** 2 - (totals**2).sum()) / (totals.sum() - 1)
    return float(1 - observed / expected) if expected else 1.0


def auc_ceiling(tally: np.ndarray) -> float:
    """`tally[k]` posts got k positive votes out of `len(tally) - 1`."""
    panel = len(tally) - 1
    count, positive = np.arange(panel + 1), _is_positive(panel)

    def cost(logs: np.ndarray) -> float:
        a, b = np.exp(logs)
        chances = betaln(count + a, panel - count + b) - betaln(count + 1, panel - count + 1)
        within = np.where(positive, logsumexp(chances[positive]), logsumexp(chances[~positive]))
        return float(tally @ (within - chances) / tally.sum())

    a, b = np.exp(minimize(cost, np.zeros(2), bounds=[(-7, 7)] * 2, tol=1e-12).x)
    edges = expit(np.linspace(-12, 12, 1201))
    edges[[0, -1]] = 0, 1
    mass, rates = np.diff(beta.cdf(edges, a, b)), (edges[1:] + edges[:-1]) / 2
    chance = binom.sf(count[positive][0] - 1, panel, rates)
    hits, misses = mass * chance, mass * (1 - chance)
    return float(hits @ (misses.cumsum() - misses / 2) / (hits.sum() * misses.sum()))


def _is_positive(panel: int) -> np.ndarray:
    """The majority label for each number of positive votes. A tie is positive."""
    return 2 * np.arange(panel + 1) >= panel
