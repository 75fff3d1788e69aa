"""The `brf` preset as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from bmaforest.arrays import Floats
from bmaforest.estimators.base import ForestEstimator
from bmaforest.model.posterior import Posterior
from bmaforest.settings.brf import Impurity, Variant


class BayesianForestRegressor(RegressorMixin, ForestEstimator):
    """The Bayesian Random Forest, for tables in which few of many inputs matter.

    A parameter left at None takes the preset's value.

    Parameters
    ----------
    n_estimators : int, default 200
        Number of trees.
    variant : {"full", "joint-relevance", "paper"}, default "full"
        How much is added to the paper's method.
    impurity : {"scaled", "literal"}, default "scaled"
        How an input's relevance weights a split. "literal" is the paper's rule.
    n_chains : int, default 4
        Number of Markov chains.
    n_draws : int, default 100
        Draws kept from each chain.
    random_state : int, RandomState or Generator, optional
        The seed. The model does not depend on `n_jobs`.
    n_jobs : int, optional
        Number of threads. By default, one for each core.
    settings : dict, optional
        Further settings, nested as in a TOML file.

    Attributes
    ----------
    inclusion_probabilities_ : ndarray of shape (n_features_in_,)
        The posterior probability that each input matters.
    figures_ : dict
        Among others `acceptance_rate`, `r_hat` and `effective_sample_size`.
    model_ : Model
        What `save` writes.
    """

    def __init__(
        self,
        n_estimators: int | None = None,
        *,
        variant: Variant | None = None,
        impurity: Impurity | None = None,
        n_chains: int | None = None,
        n_draws: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.variant = variant
        self.impurity = impurity
        self.n_chains = n_chains
        self.n_draws = n_draws
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.settings = settings

    def predict(self, X: Any) -> Floats:
        """The posterior mean."""
        return self._predict(X)[:, 0]

    def predict_interval(self, X: Any, level: float = 0.95) -> Floats:
        """(rows, 2): limits that hold a new observation with probability `level`."""
        return self._posterior().interval(self.model_.forest, self._encode(X), level, new_row=True)

    def credible_interval(self, X: Any, level: float = 0.95) -> Floats:
        """(rows, 2): the same for the mean of all observations with these inputs."""
        return self._posterior().interval(self.model_.forest, self._encode(X), level, new_row=False)

    @property
    def inclusion_probabilities_(self) -> Floats:
        return self._by_column(self._posterior().inclusion)

    def inclusion_table(self) -> pd.DataFrame:
        """Each input and its inclusion probability, the likeliest first, indexed by rank."""
        inclusion = self._posterior().inclusion
        names = [column.name for column in self.model_.schema.inputs]
        table = pd.DataFrame({"input": names, "inclusion": inclusion})
        ranked = table.sort_values("inclusion", ascending=False, kind="stable")
        return ranked.set_axis(pd.RangeIndex(1, len(ranked) + 1, name="rank"))

    def group_inclusion_table(self) -> pd.DataFrame:
        """The same for groups of correlated inputs: the probability that any of them matters."""
        check_is_fitted(self)
        rows = [
            (one.names[0], len(one.names), one.inclusion, one.names) for one in self.details_.groups
        ]
        table = pd.DataFrame(rows, columns=["leader", "size", "inclusion", "inputs"])
        return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="rank"))

    def _posterior(self) -> Posterior:
        check_is_fitted(self)
        assert self.model_.posterior is not None
        return self.model_.posterior

    def _own_settings(self, names: list[str]) -> dict[str, Any]:
        brf = {
            "variant": self.variant,
            "impurity": self.impurity,
            "chains": self.n_chains,
            "draws": self.n_draws,
        }
        return {"preset": "brf", "trees": self.n_estimators, "brf": brf}
