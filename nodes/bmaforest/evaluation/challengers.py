"""Ordinary scikit-learn models, trained on the run's rows and judged on its held-out rows."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble, linear_model
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.diagram.wiring import worker_count
from bmaforest.evaluation.folds import folds_of
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.model.score_spread import log_odds_of
from bmaforest.statistics.metrics import log_loss, measure
from bmaforest.statistics.priors import with_prior
from bmaforest.statistics.seeds import derived_seed, stream
from bmaforest.tables.dataset import Dataset
from bmaforest.training.calibration import to_mean
from bmaforest.training.record import TrainingRun

FOREST = "random forest"
BOOSTING = "gradient boosting"
LASSO = "lasso"
# A table is wide when it has more than this many features for each row.
WIDE_SHARE = 0.5
MAX_FEATURES = 500
MAX_DUMMIES = 1500
MAX_DUMMIES_PER_INPUT = 30
# scikit-learn's trees read float32.
_LARGEST = 1e30


@dataclass(frozen=True, eq=False)
class Challengers:
    """predictions, metrics: by the challenger's name; shaped and named as the run's own.
    rows, features: how many they learned from, of `rows_offered` and `features_offered`.
    """

    predictions: Mapping[str, Floats] = field(default_factory=dict)
    metrics: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    rows: int = 0
    rows_offered: int = 0
    features: int = 0
    features_offered: int = 0

    def __bool__(self) -> bool:
        return bool(self.predictions)


def train_challengers(run: TrainingRun, judged: HeldOut) -> Challengers:
    """Empty if they are switched off, or if the run held no rows out."""
    settings = run.settings
    if not settings.report.challengers or judged.kind not in ("test", "validation"):
        return Challengers()
    offered = run.intake.data.without_bands()
    if judged.kind == "validation" or run.learned is not None:
        offered = offered.take(run.scoring.partitions["train"][: len(offered)])
    data = _capped(offered, settings.report.challenger_rows, settings.seed)
    varying = _varying(data.x)
    if not len(varying):
        return Challengers()
    features = _strongest(data, varying)
    nominal, coded, dummies, scaled = _matrices(data, judged.data, features)

    classes, seed = len(data.schema.target.classes), derived_seed(settings.seed, "challengers")
    linear = "logistic regression" if classes else "linear regression"
    entrants = {
        FOREST: (_forest(classes, seed, worker_count(settings.execution)), dummies),
        BOOSTING: (_boosting(classes, seed, nominal), coded),
        linear: (_linear(classes), scaled),
    }
    folds = folds_of(data, 5, seed) if len(varying) > WIDE_SHARE * len(data) else []
    if folds:
        # It chooses among all the inputs by itself, so the screening would only handicap it.
        everything = _matrices(data, judged.data, varying).scaled
        entrants[LASSO] = (_lasso(classes, folds, seed), everything)
    factors = run.model.forest.link.prior_factors
    predictions = {
        name: with_prior(_fit_and_predict(model, data, *matrices), factors)
        for name, (model, matrices) in entrants.items()
    }
    if settings.calibration.mean_probability is not None:
        predictions = {name: _with_same_mean(one, judged) for name, one in predictions.items()}
    return Challengers(
        predictions,
        {name: measure(judged.data.y, p, judged.weight) for name, p in predictions.items()},
        len(data),
        len(offered),
        len(features),
        len(varying),
    )


def _with_same_mean(predicted: Floats, judged: HeldOut) -> Floats:
    """As the model's own, which was calibrated to another rate than the table's."""
    wanted = float(np.average(judged.predicted[:, -1], weights=judged.weight))
    probability = predicted[:, -1].clip(1e-6, 1 - 1e-6)
    moved = to_mean(log_odds_of(probability), judged.weight, wanted)(probability)
    return np.column_stack([1 - moved, moved])


class _Matrices(NamedTuple):
    """Which features are levels; then the training and the held-out rows, in three forms."""

    nominal: Flags
    coded: list[Floats]
    dummies: list[Floats]
    scaled: list[Floats]


def _matrices(data: Dataset, held: Dataset, features: Integers) -> _Matrices:
    nominal = np.array([data.schema.features[at].categories > 0 for at in features])
    coded = [np.clip(part.x[:, features], -_LARGEST, _LARGEST) for part in (data, held)]
    encoder = _dummy_encoder(nominal).fit(coded[0])
    dummies = [encoder.transform(x) for x in coded]
    scaler = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    scaled = [scaler.fit_transform(dummies[0]), scaler.transform(dummies[1])]
    return _Matrices(nominal, coded, dummies, scaled)


def _capped(data: Dataset, most: int, seed: int) -> Dataset:
    """Exactly `most` rows, with each class in proportion and none left out."""
    if len(data) <= most:
        return data
    order = stream(seed, "challenger rows").permutation(len(data))
    strata = data.y[order] if data.schema.target.classes else np.zeros(len(data))
    turn = np.empty(len(data))
    for stratum in np.unique(strata):
        members = strata == stratum
        turn[members] = np.linspace(0, 1, np.count_nonzero(members), endpoint=False)
    return data.take(np.sort(order[np.argsort(turn, kind="stable")[:most]]))


def _varying(x: Floats) -> Integers:
    missing = np.isnan(x)
    partly_missing = missing.any(axis=0) & ~missing.all(axis=0)
    return np.flatnonzero(partly_missing | (np.fmax.reduce(x) > np.fmin.reduce(x)))


def _strongest(data: Dataset, features: Integers) -> Integers:
    """Of a wide table, the features most correlated with the target on the training rows."""
    if len(features) <= MAX_FEATURES:
        return features
    x = np.clip(data.x[:, features], -_LARGEST, _LARGEST)
    x -= np.nanmean(x, axis=0)
    np.nan_to_num(x, copy=False)
    outcomes = data.outcomes() - np.average(data.outcomes(), axis=0, weights=data.weight)
    covariance = (outcomes.T * data.weight) @ x
    spread = np.einsum("r,rf,rf->f", data.weight, x, x)
    strength = np.square(covariance).sum(axis=0) / np.where(spread > 0, spread, np.inf)
    return np.sort(features[np.argsort(-strength, kind="stable")[:MAX_FEATURES]])


def _dummy_encoder(nominal: Flags) -> Any:
    each = np.clip(MAX_DUMMIES // max(1, nominal.sum()), 3, MAX_DUMMIES_PER_INPUT)
    dummies = OneHotEncoder(
        max_categories=int(each), handle_unknown="infrequent_if_exist", sparse_output=False
    )
    return make_column_transformer((dummies, nominal), remainder="passthrough")


def _forest(classes: int, seed: int, workers: int) -> Any:
    if not classes:
        # Breiman's settings. scikit-learn's try every input at each split, at triple the cost.
        return ensemble.RandomForestRegressor(
            max_features=1 / 3, min_samples_leaf=5, random_state=seed, n_jobs=workers
        )
    # Every node holds a share for each class, so with many classes full trees take gigabytes.
    leaf_size = 1 if classes <= 10 else 5
    return ensemble.RandomForestClassifier(
        min_samples_leaf=leaf_size, random_state=seed, n_jobs=workers
    )


def _boosting(classes: int, seed: int, nominal: Flags) -> Any:
    shared = {"categorical_features": nominal, "early_stopping": False, "random_state": seed}
    if not classes:
        return ensemble.HistGradientBoostingRegressor(**shared)
    # Without a penalty, the Newton steps for a rare class among many diverge.
    penalty = 1.0 if classes > 2 else 0.0
    return ensemble.HistGradientBoostingClassifier(l2_regularization=penalty, **shared)


def _linear(classes: int) -> Any:
    if classes:
        return linear_model.LogisticRegression(max_iter=300)
    return linear_model.RidgeCV(alphas=np.logspace(-2, 4, 7))


def _lasso(classes: int, folds: list[tuple[Flags, Flags]], seed: int) -> Any:
    """Its penalty is chosen on these folds of the training rows."""
    positions = [(np.flatnonzero(trains), np.flatnonzero(held)) for trains, held in folds]
    if not classes:
        return linear_model.LassoCV(alphas=30, cv=positions, tol=1e-3, max_iter=2000)
    return linear_model.LogisticRegressionCV(
        Cs=np.logspace(-1.5, 1, 6),
        l1_ratios=(1,),
        cv=positions,
        solver="liblinear" if classes == 2 else "saga",
        scoring=_fit_of_probabilities,
        tol=1e-2,
        random_state=seed,
        use_legacy_attributes=False,
    )


def _fit_of_probabilities(model: Any, x: Floats, y: Floats, sample_weight: Floats) -> float:
    """scikit-learn's own scorer fails on a fold that lacks a class."""
    return -log_loss(y, model.predict_proba(x), sample_weight)


def _fit_and_predict(model: Any, data: Dataset, x: Floats, held_x: Floats) -> Floats:
    # OpenMP's threads spin while they wait, which on a busy machine is far slower than one.
    with threadpool_limits(limits=1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(x, data.y, sample_weight=data.weight / min(1.0, data.mean_weight))
        if hasattr(model, "n_jobs"):
            # Threads would add the trees up in an order that varies.
            model.n_jobs = None
        if not data.schema.target.classes:
            return np.asarray(model.predict(held_x), dtype=np.float64).reshape(-1, 1)
        predicted = np.zeros((len(held_x), len(data.schema.target.classes)))
        predicted[:, model.classes_.astype(np.intp)] = model.predict_proba(held_x)
    return predicted
