"""DarkSight: a map of a classifier's predictions, for finding its errors."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from solverlang.errors import SolverlangError

__all__ = ["DarkSight", "local_fidelity"]

if TYPE_CHECKING:
    from solverlang.neural.darksight.estimator import DarkSight
    from solverlang.neural.darksight.maps import local_fidelity
else:

    def __getattr__(name: str) -> Any:
        # The command needs neither name, and scikit-learn takes as long to load as a fit takes.
        if name == "local_fidelity":
            from solverlang.neural.darksight.maps import local_fidelity

            return local_fidelity
        if name != "DarkSight":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if find_spec("sklearn") is None:
            raise SolverlangError(
                'DarkSight needs scikit-learn; run: pip install "solverlang[neural]"'
            )
        from solverlang.neural.darksight.estimator import DarkSight

        return DarkSight
