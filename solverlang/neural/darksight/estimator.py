"""DarkSight as a scikit-learn transformer."""

import sys
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from solverlang.errors import InputError
from solverlang.files import FilePath
from solverlang.neural.darksight import fitting
from solverlang.neural.darksight.maps import Annotations, Map, log_density
from solverlang.neural.darksight.predictions import as_array, read_predictions
from solverlang.progress import progress
from solverlang.terms.batch import Array


class NotFitted(InputError, NotFittedError):  # type: ignore[misc]
    """Caught as solverlang's error or as scikit-learn's."""


def _outputs(given: Any, second: Any) -> tuple[Any, Any]:
    """Predictions, and labels if there are any."""
    given = getattr(given, "network", given) if isinstance(given, tuple) else given
    if "torch" in sys.modules and isinstance(given, sys.modules["torch"].nn.Module):
        from solverlang.neural.darksight.classifiers import outputs

        return outputs(given, second)
    if hasattr(given, "predict_proba"):
        raise InputError("give that classifier's predictions: classifier.predict_proba(data)")
    return given, second


class DarkSight(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Gives each of a classifier's predictions a point, from which a simple student recovers it.

    `fit` and `transform` take logits or probabilities, with a row for each item. They also take a
    torch module, or the result of a neural search, followed by its data.
    """

    def __init__(
        self, distribution: str = "t", *, kind: str = "auto", random_state: int | None = 0
    ) -> None:
        self.distribution, self.kind, self.random_state = distribution, kind, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """`y` is a module's data. Otherwise it may hold true labels, which only `save` uses."""
        if self.distribution not in ("t", "gaussian"):
            raise InputError(f"distribution must be 't' or 'gaussian', not {self.distribution!r}")
        seed = self.random_state
        if seed is not None and (not isinstance(seed, int | np.integer) or seed < 0):
            raise InputError(f"random_state must be None or a whole number from 0 up, not {seed!r}")
        values, labels = _outputs(X, y)
        self._predictions = read_predictions(values, self.kind)
        logs = self._predictions.logs
        self._labels = None if labels is None else as_array(labels, "labels")
        if self._labels is not None and (count := len(np.atleast_1d(self._labels))) != len(logs.T):
            raise InputError(f"there are {count:,} labels for {len(logs.T):,} rows of predictions")
        columns = list(getattr(values, "columns", ()))
        self._names = columns if len(columns) == len(logs) else None
        with progress("mapping") as report:
            student, self._sites, points = fitting.fit(logs, self.distribution == "t", seed, report)
        chart = self._map = Map(student, points, logs)
        self.n_features_in_, self.embedding_ = len(logs), points.T.copy()
        self.centres_, self.prior_ = student.centres.copy(), student.prior
        self.degrees_of_freedom_ = student.freedom
        self.symmetric_kl_, self.agreement_ = chart.symmetric_kl, chart.agreement
        self.log_density_ = chart.log_density.copy()
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        return self.fit(X, y).embedding_

    def _fitted(self) -> Map:
        if not hasattr(self, "_map"):
            raise NotFitted("this DarkSight has no map yet; call fit first")
        return self._map

    def transform(self, X: Any, data: Any = None) -> Array:
        """Points for further predictions. The map stays as it is."""
        student = self._fitted().student
        logs = read_predictions(_outputs(X, data)[0], self.kind, self._predictions).logs
        if len(logs) != self.n_features_in_:
            raise InputError(
                f"the map has {self.n_features_in_} classes, but these have {len(logs)}"
            )
        with progress("mapping") as report:
            return fitting.place(student, self._sites, logs, report).T.copy()

    def _columns(self, points: Any) -> Array:
        array = as_array(points, "points")
        if array.shape[1:] != (2,) or not array.size or not np.isfinite(array).all():
            raise InputError("expected rows of two finite coordinates, as `transform` gives them")
        return np.ascontiguousarray(array.T, float)

    def inverse_transform(self, points: Any) -> Array:
        """The student's probabilities at points of the map."""
        probabilities: Array = np.exp(self._fitted().student.logs(self._columns(points))).T
        return probabilities

    def score_samples(self, X: Any, data: Any = None) -> Array:
        """The log density at each prediction's point. It is low for an unusual one."""
        return log_density(self._fitted().student, self.transform(X, data).T)

    def unusual(self, count: int = 10) -> Array:
        """The fitted rows with the lowest density, the lowest first."""
        return self._fitted().unusual(count)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array(["darksight0", "darksight1"], object)

    def save(
        self,
        path: FilePath,
        *,
        labels: Any = None,
        images: Any = None,
        names: Sequence[str] | None = None,
    ) -> None:
        """Write the map as a .png picture, a .html page to explore, or a .csv table."""
        chart = self._fitted()
        labels = self._labels if labels is None else labels
        names = self._names if names is None else names
        chart.save(path, Annotations.read(chart.logs, names, labels, images))
