"""DarkSight: a map of a classifier's predictions, for finding its errors."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from solverlang.errors import SolverlangError
from solverlang.exports import lazily

__all__ = ["DarkSight", "local_fidelity"]


def _check(name: str) -> None:
    if name == "DarkSight" and find_spec("sklearn") is None:
        raise SolverlangError('DarkSight needs scikit-learn; run: pip install "solverlang[neural]"')


if TYPE_CHECKING:
    from solverlang.neural.darksight.estimator import DarkSight
    from solverlang.neural.darksight.maps import local_fidelity
else:
    # The command needs neither name, and scikit-learn takes as long to load as a fit takes.
    _MODULES = {"estimator": "DarkSight", "maps": "local_fidelity"}
    __getattr__, __dir__ = lazily(__name__, _MODULES, _check)
