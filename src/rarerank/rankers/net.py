"""RankNet: a neural network under the logistic pair loss."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import Tags

from rarerank.pairs.batches import Batches
from rarerank.pairs.structure import Pairs
from rarerank.rankers.base import Ranker
from rarerank.rankers.checks import check_count, check_number
from rarerank.rankers.net_training import NetSettings, train_networks
from rarerank.rankers.seeds import generator
from rarerank.rankers.settings import SETTINGS
from rarerank.scorers.net import NetScorer


class RankNet(Ranker):
    """A feed-forward network trained by Adam on the mean logistic loss over pairs.

    It scales its own input, bounds outliers, and reads a missing value as the column's median.

    Parameters
    ----------
    hidden_layer_sizes : the number of units in each hidden layer. `()` gives a linear score.
    alpha : the penalty on the size of the weights. It is divided by about the size of the rare class.
    n_steps : the number of Adam steps. `None` takes 100 to 3,000, growing with the rare class.
    n_networks : how many are trained and averaged. `None` takes 3 with fewer than about 300 rare rows, and otherwise 1.
    learning_rate : the first step size, which falls linearly to zero.
    tie_weight : the weight of same-class pairs, whose target probability is 0.5. The 2016 paper's text has 1.
    goal, pos_label, ordinal, n_jobs : as for every ranker.
    random_state : seeds the first weights and the batches.
    """

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (48, 16),
        *,
        alpha: float = 0.05,
        n_steps: int | None = None,
        n_networks: int | None = None,
        learning_rate: float = 0.03,
        tie_weight: float = 0.0,
        goal: str = "f1",
        pos_label: Any = None,
        ordinal: bool | Sequence[Any] = False,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.alpha = alpha
        self.n_steps = n_steps
        self.n_networks = n_networks
        self.learning_rate = learning_rate
        self.tie_weight = tie_weight
        self.goal = goal
        self.pos_label = pos_label
        self.ordinal = ordinal
        self.n_jobs = n_jobs
        self.random_state = random_state

    def learn(self, X: Any, pairs: Pairs) -> NetScorer:
        hidden = tuple(check_count("hidden_layer_sizes", size) for size in np.ravel(self.hidden_layer_sizes).tolist())
        evidence = Batches(pairs, SETTINGS.batch_rows).evidence
        n_steps = int(np.clip(evidence / 2, 100, 3000))
        n_networks = SETTINGS.few_networks if hidden and evidence < SETTINGS.little_evidence else 1
        settings = NetSettings(
            hidden,
            alpha=check_number("alpha", self.alpha, zero_allowed=True),
            n_steps=n_steps if self.n_steps is None else check_count("n_steps", self.n_steps),
            n_networks=n_networks if self.n_networks is None else check_count("n_networks", self.n_networks),
            learning_rate=check_number("learning_rate", self.learning_rate),
            tie_weight=check_number("tie_weight", self.tie_weight, zero_allowed=True),
        )
        return train_networks(X, pairs, settings, generator(self.random_state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
