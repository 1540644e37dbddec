"""Every solver, through the one protocol."""

import contextlib
import itertools
import os
import random
import subprocess
import sys
import textwrap
from typing import Annotated

import pytest
from annotated_types import Interval
from support import needs

import solverlang as sl
from solverlang.solvers import solvers
from solverlang.terms.rewriting import Model, variables
from solverlang.testing import check_backend

EXTERNAL = "smtlib:yices-smt2 --incremental"


@pytest.mark.parametrize("solver", [*[needs(info.name) for info in solvers()], "auto", "portfolio"])
def test_conformance(solver):
    check_backend(solver, samples=256 if solver in ("z3", "cvc5") else 20)


def overflow(x: sl.UInt8, n: int):
    sl.assume(0 <= n <= 3)
    assert x + 1 > x or n != 2


def halves(x: int, y: int):
    assert 7 // -2 == -4 and x // -2 == 3 and x % -2 == -1 and y == x * 2


@pytest.mark.parametrize("solver", [needs("yices")])
def test_any_smtlib_command_can_be_the_solver(solver):
    assert sl.solve(halves, solver=EXTERNAL).values == {"x": -7, "y": -14}
    with pytest.raises(sl.SolverError, match="no program named 'nonesuch'"):
        sl.solve(halves, solver="smtlib:nonesuch")


def test_a_missing_theory_is_named():
    def text(s: str):
        assert s != "a"

    with pytest.raises(sl.SolverError, match="highs does not support strings"):
        sl.verify(text, solver="highs")
    with pytest.raises(sl.SettingsError, match="unknown solver 'z4'; choose from auto"):
        sl.verify(text, solver="z4")


def test_exported_scripts_run_on_z3():
    import z3

    def hostile(x: str):
        assert x != '"))(exit)(\\u{41}'

    for function, query, expected in [
        (overflow, "verify", z3.sat),
        (halves, "solve", z3.sat),
        (hostile, "verify", z3.sat),
    ]:
        solver = z3.Solver()
        solver.from_string(sl.to_smtlib(function, query))
        assert solver.check() == expected

    def holds(x: sl.Int8):
        assert x * 2 == x + x

    solver = z3.Solver()
    solver.from_string(sl.to_smtlib(holds))
    assert solver.check() == z3.unsat


def test_terms_go_to_pysmt_and_back():
    pytest.importorskip("pysmt")

    def mixed(x: sl.Int8, n: int, p: bool):
        assert (x * 3 - 1 < x >> 1 or p) and (n + 2 <= 3 * n or sl.UInt16(x) == 7)

    term = sl.formula(mixed, "solve")
    names = {name.value.name: name for name in variables([term])}
    back = sl.from_pysmt(sl.to_pysmt(term)[0], names)
    for x, n, p in [(0, 0, False), (7, 0, True), (200, 1, False), (7, -4, False), (100, 5, False)]:
        model = Model({names["x"]: x, names["n"]: n, names["p"]: p})
        assert model[back] == model[term]


def test_a_package_adds_a_back_end_through_an_entry_point(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from solverlang.solvers.backends.z3 import Z3\nclass Mine(Z3): pass\n"
    )
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[solverlang.solvers]\nmine = mine:Mine\n")
    script = """
        from solverlang.solvers import solvers
        from solverlang.testing import check_backend
        assert "mine" in [info.name for info in solvers()]
        check_backend("mine", samples=2)
    """
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)], env=environment, cwd=tmp_path, check=True
    )


@pytest.mark.parametrize("seed", range(10))
def test_highs_agrees_with_brute_force_on_look_ups(seed):
    generator = random.Random(seed)
    prices = [[generator.randint(-9, 9) for _ in range(5)] for _ in range(3)]
    gap, cap = generator.randint(-1, 1), generator.randint(0, 9)
    Place = Annotated[int, Interval(ge=-1, le=3)]

    def price(a: Place, b: Place, c: Place):
        assert a != b + gap and b != c and a != -a
        assert a == 2 or c < 1 or a + b + c > cap
        return prices[0][a] + prices[1][b] + (prices[2][c] if a < b else max(c, 1))

    allowed = []
    for row in itertools.product(range(-1, 4), repeat=3):
        with contextlib.suppress(AssertionError):
            allowed.append(price(*row))
    assert sl.minimize(price, solver="highs").objective == min(allowed)
    assert sl.maximize(price, solver="highs").objective == max(allowed)
    assert len(list(sl.solutions(price, solver="highs"))) == len(allowed)
