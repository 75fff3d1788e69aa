"""The presets as a classifier and a regressor."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from bmaforest.arrays import Floats
from bmaforest.diagram.weights.weighing import OwnWeighting
from bmaforest.errors import InputError
from bmaforest.estimators.base import ForestEstimator
from bmaforest.model.description import describe
from bmaforest.presets.paper.method import PaperMethod, with_own_boxes
from bmaforest.settings import Settings
from bmaforest.settings.presets import PRESETS, WeightingName
from bmaforest.tables.cells.values import cell_text
from bmaforest.tables.limits import MAX_CLASSES
from bmaforest.tables.names import listed
from bmaforest.tables.roles.targets import class_order
from bmaforest.tables.schema import Target, level_key

if TYPE_CHECKING:
    from bmaforest.diagram.surrogate.search import OwnSurrogate

ForestPreset = Literal["paper", "scorecard", "compact", "accurate"]
_DIRECTIONS = {1: "increasing", -1: "decreasing", 0: None}


class _BMAForest(ForestEstimator):
    def __init__(
        self,
        preset: ForestPreset = "paper",
        n_estimators: int | None = None,
        weighting: WeightingName | OwnWeighting | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        *,
        monotone: Mapping[str | int, int | str] | None = None,
        surrogate: "OwnSurrogate | None" = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.preset = preset
        self.n_estimators = n_estimators
        self.weighting = weighting
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.monotone = monotone
        self.surrogate = surrogate
        self.settings = settings

    def summary(self) -> str:
        """The fitted model in a few lines: its heaviest trees and their variables, or its card."""
        check_is_fitted(self)
        return describe(self.model_)

    def __str__(self) -> str:
        return f"{self!r}\n{self.summary()}" if self.__sklearn_is_fitted__() else repr(self)

    def _own_method(self, settings: Settings) -> PaperMethod | None:
        return with_own_boxes(settings, self.weighting, self.surrogate)

    def _own_settings(self, names: list[str]) -> dict[str, Any]:
        if self.preset in PRESETS and (own := PRESETS[self.preset].own_estimator):
            raise InputError(f"The preset {self.preset} has an estimator of its own: {own}.")
        if (named := (self.settings or {}).get("preset", self.preset)) != self.preset:
            raise InputError(f"settings names the preset {named!r}: pass it as `preset` too.")
        if not isinstance(self.monotone or {}, Mapping):
            raise InputError('monotone maps inputs to directions, as in {"income": -1}.')
        if any(isinstance(it, bool) for pair in (self.monotone or {}).items() for it in pair):
            raise InputError("monotone takes the directions 1 and -1, not True or False.")
        columns = {
            _column_name(column, names): {"monotone": _DIRECTIONS.get(direction, direction)}  # type: ignore[arg-type]
            for column, direction in (self.monotone or {}).items()
        }
        return {
            "preset": self.preset,
            "trees": self.n_estimators,
            "weighting": None if callable(self.weighting) else self.weighting,
            "columns": columns,
        }


class BMAForestClassifier(ClassifierMixin, _BMAForest):
    """A forest of weighted trees for a target with two or more classes.

    Parameters
    ----------
    preset : "paper", "scorecard", "compact" or "accurate"
    n_estimators : int, optional
        Number of trees. None is the preset's.
    weighting : str or function, optional
        How trees are weighted. None is the preset's. For "paper", a function of the branches.
    random_state : int or random generator, optional
    n_jobs : int, optional
        Threads; None is one per core. The model does not depend on it.
    monotone : dict, optional
        By column name or position, 1 or -1: the probability of `event_` may only rise, or only
        fall, as that input rises.
    surrogate : function, optional
        For "paper": builds a torch module from the numbers of inputs, hidden nodes and outputs.
    settings : dict, optional
        Any other settings, nested as in the TOML file: ``{"paper": {"base": 1.002}}``.
        A grid search names that one ``settings__paper__base``.

    Attributes
    ----------
    classes_, event_ : the sorted classes, and the one that counts as the event
    weights_ : ndarray of shape (trees,)
    feature_importances_ : ndarray of shape (n_features_in_,)
    model_ : Model, which `save` writes
    details_, figures_ : the preset's record of the fit, and its named numbers
    """

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes), in the order of `classes_`."""
        return self._predict(X)[:, self._codes]

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if isinstance(self.preset, str) and self.preset in PRESETS:
            tags.classifier_tags.multi_class = "multiclass" in PRESETS[self.preset].tasks
        return tags

    def _encode_target(
        self, name: str, y: np.ndarray, weight: Floats | None, settings: Settings
    ) -> tuple[Target, Floats]:
        check_classification_targets(y)
        classes, position = np.unique(y, return_inverse=True)
        counts = np.bincount(position, weight)
        if np.count_nonzero(counts) < 2:
            raise InputError("y has only one class, and a classifier needs at least two.")
        if len(classes) > MAX_CLASSES:
            raise InputError(
                f"y has {len(classes):,} classes, and the limit is {MAX_CLASSES}. Group them, or "
                "use BMAForestRegressor."
            )
        labels = [cell_text(label) or str(label) for label in classes.tolist()]
        if len(set(map(level_key, labels))) < len(labels):
            raise InputError(f"y has classes that differ only in case or blanks: {listed(labels)}.")
        order = class_order(name, labels, counts.tolist(), settings.event)
        self.classes_, self.event_ = classes, classes[order[-1]]
        self._codes = np.argsort(order)
        target = Target(name, tuple(labels[index] for index in order))
        return target, self._codes[position].astype(np.float64)


class BMAForestRegressor(RegressorMixin, _BMAForest):
    """A forest of weighted trees for an interval target.

    The parameters and attributes are those of `BMAForestClassifier`, without the classes.
    """

    def predict(self, X: Any) -> Floats:
        return self._predict(X)[:, 0]


def _column_name(column: str | int, names: list[str]) -> str:
    if isinstance(column, str):
        return column
    if not 0 <= column < len(names):
        raise InputError(f"monotone names column {column}, but X has {len(names)} columns.")
    return names[column]
