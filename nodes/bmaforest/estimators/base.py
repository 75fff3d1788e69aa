"""What the estimators share: scikit-learn's conventions around the one way to train."""

import os
import warnings
from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from bmaforest.arrays import Floats
from bmaforest.errors import DataWarning, InputError
from bmaforest.estimators.arrays_intake import take_in_arrays
from bmaforest.model.row_blocks import scoring_threads
from bmaforest.presets.method import Method
from bmaforest.scoring.cell_faults import warn_of_faults
from bmaforest.settings import Settings, make_settings
from bmaforest.tables.schema import Target
from bmaforest.tables.table import Table
from bmaforest.training.pipeline import check_intake, local_runner, train

# `fit` is handed its target, weights and columns, and sets no rows aside.
_NOT_FOR_ESTIMATORS = (
    *("target", "id", "frequency", "weight", "time", "drop", "protected", "incumbent", "rejects"),
    *("test_share", "test_file", "partition", "partition_values", "test_from"),
    *("derived", "exclusions"),
)


class ForestEstimator(BaseEstimator):
    """A subclass stores its parameters and turns them into settings in `_own_settings`.

    As it stands the target is an interval one; a classifier overrides `_encode_target`.
    """

    random_state: Any
    n_jobs: int | None
    settings: Mapping[str, Any] | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from all the rows and columns. A row of weight k counts as k rows."""
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        table = _as_table(X)
        frame = table.frame
        name = _target_name(y)
        y = _as_vector(y)
        if len(y) != len(frame):
            raise InputError(f"X has {len(frame)} rows, but y has {len(y)}.")
        weight = _as_weights(sample_weight, len(y))
        settings = self._settings(list(frame.columns))
        target, encoded_y = self._encode_target(name, y, weight, settings)
        method = self._own_method(settings)
        intake = take_in_arrays(table, encoded_y, weight, target, settings)
        check_intake(intake, settings)
        with scoring_threads(self._threads()), local_runner(settings) as runner:
            run = train(runner, "X", intake, settings, method)
        self.model_, fit = run.model, run.fit
        for warning in fit.warnings:
            warnings.warn(warning, DataWarning, stacklevel=2)

        self._columns = pd.Index(frame.columns, dtype=object)
        self.details_: Any = fit.details
        self.figures_ = dict(fit.figures)
        self.n_features_in_ = frame.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if _is_named(X):
            self.feature_names_in_ = frame.columns.to_numpy(dtype=object)
        return self

    def set_params(self, **params: Any) -> Self:
        """A nested setting has a name of its own too, such as `settings__paper__base`."""
        nested = {name: params.pop(name) for name in list(params) if name.startswith("settings__")}
        super().set_params(**params)
        for name, value in nested.items():
            self.settings = _with_setting(self.settings or {}, name.split("__")[1:], value)
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep)
        return params | (dict(_flattened("settings", self.settings)) if deep else {})

    @property
    def weights_(self) -> Floats:
        """One for each tree. They cannot be changed."""
        check_is_fitted(self)
        weights = self.model_.forest.weights.copy()
        weights.flags.writeable = False
        return weights

    @weights_.setter
    def weights_(self, _: Any) -> None:
        raise AttributeError(
            "weights_ only shows the fitted weights. To choose them, pass a function as "
            "`weighting`, or use bmaforest.train(...).reweight(...)."
        )

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the importance that the report shows."""
        check_is_fitted(self)
        return self._by_column(self.model_.feature_importances_)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file that `bmaforest.load` and the command line read."""
        check_is_fitted(self)
        self.model_.save(path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _own_settings(self, names: list[str]) -> dict[str, Any]:
        """The subclass's parameters as nested settings; None leaves one at its default."""
        raise NotImplementedError

    def _own_method(self, settings: Settings) -> Method[Any] | None:
        """In place of the preset's, if the user's own functions fill some of its boxes."""
        return None

    def _by_column(self, by_input: Floats) -> Floats:
        """With 0 for each column of X that was rejected."""
        by_column = np.zeros(self.n_features_in_)
        by_column[self._columns.get_indexer(pd.Index(self.model_.feature_names_in_))] = by_input
        return by_column

    def _encode_target(
        self, name: str, y: np.ndarray, weight: Floats | None, settings: Settings
    ) -> tuple[Target, Floats]:
        return Target(name), check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")

    def _predict(self, X: Any) -> Floats:
        x = self._encode(X)
        with scoring_threads(self._threads()):
            return self.model_.forest.predict(x)

    def _encode(self, X: Any) -> Floats:
        """Rows to predict. Columns match by name where both sides have names, else by position."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if not (_is_named(X) and hasattr(self, "feature_names_in_")):
            X = self._by_position(X)
        encoded = self.model_.encoder(Table.of(X))
        warn_of_faults(encoded)
        return encoded.x

    def _by_position(self, X: Any) -> pd.DataFrame:
        X = _checked(X)
        if X.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        if isinstance(X, pd.DataFrame):
            return X.set_axis(self._columns, axis=1)
        return pd.DataFrame(X, columns=self._columns, copy=False)

    def _threads(self) -> int | None:
        return None if self.n_jobs is None else int(effective_n_jobs(self.n_jobs))

    def _settings(self, names: list[str]) -> Settings:
        given = self.settings or {}
        if not isinstance(given, Mapping):
            raise InputError('settings is a dict, nested as in TOML: {"paper": {"depth": 4}}.')
        for name in ("random_state", "n_jobs"):
            if isinstance(getattr(self, name), bool):
                raise InputError(f"{name} should be a number, not True or False.")
        if refused := [name for name in _NOT_FOR_ESTIMATORS if name in given]:
            raise InputError(
                f"The setting {refused[0]} is for bmaforest.train. An estimator learns from all "
                "of X, with y and sample_weight."
            )
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = None if seed is None and "seed" in given else _drawn_seed(seed)
        common = {"seed": seed, "test_share": 0, "execution": {"workers": self._threads()}}
        return make_settings(given, self._own_settings(names), common)


def _drawn_seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31))


def _is_named(X: Any) -> bool:
    if isinstance(X, pd.DataFrame):
        return X.columns.inferred_type == "string"
    return _is_arrow_frame(X)


def _is_arrow_frame(X: Any) -> bool:
    """Such as polars'."""
    return hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns")


def _with_setting(settings: Mapping[str, Any], path: list[str], value: Any) -> dict[str, Any]:
    """A new dict, since the old one is the user's, and may be shared among clones."""
    name, *inner = path
    return {
        **settings,
        name: _with_setting(settings.get(name) or {}, inner, value) if inner else value,
    }


def _flattened(name: str, settings: Any) -> Iterator[tuple[str, Any]]:
    for key, value in settings.items() if isinstance(settings, Mapping) else ():
        if isinstance(value, Mapping):
            yield from _flattened(f"{name}__{key}", value)
        else:
            yield f"{name}__{key}", value


def _checked(X: Any) -> pd.DataFrame | np.ndarray:
    if _is_arrow_frame(X):
        X = Table.of(X).frame
    if not isinstance(X, pd.DataFrame):
        array: np.ndarray = check_array(X, dtype=None, ensure_all_finite=False)
        return array
    if 0 in X.shape:
        raise InputError(f"X has {len(X)} rows and {X.shape[1]} columns: it needs both.")
    return X


def _as_table(X: Any) -> Table:
    X = _checked(X)
    if isinstance(X, pd.DataFrame):
        return Table.of(X if _is_named(X) else X.rename(columns=str))
    return Table(pd.DataFrame(X, columns=[f"x{i}" for i in range(X.shape[1])], copy=False))


def _target_name(y: Any) -> str:
    name = y.columns[0] if hasattr(y, "columns") else getattr(y, "name", None)
    return "y" if name in (None, "") else str(name)


def _as_vector(y: Any) -> np.ndarray:
    if missing := np.count_nonzero(pd.isna(np.asarray(y))):
        raise InputError(f"y is missing in {missing} row(s) (NaN or None): leave those rows out.")
    return column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)


def _as_weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weight: Floats = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weight.shape != (rows,):
        raise InputError(f"sample_weight has shape {weight.shape}, but there are {rows} rows.")
    if (weight < 0).any() or not weight.any():
        raise InputError("sample_weight must have no negative weight, and not be all zero.")
    return weight
