"""The code in the README and the docs runs, and their links lead somewhere."""

import importlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import solverlang as sl

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = sorted((ROOT / "docs" / "examples").glob("*.py"))
PACKAGES = ["", ".testing", ".solvers", ".cli", ".files", ".progress"]
PACKAGES += [f".neural{part}" for part in ("", ".eqnet", ".darksight")]
PACKAGES += [f".domains.{name}" for name in ("equivalence", "lifelong", "morphology", "svrt")]


def code_of(path):
    text = path.read_text()
    return (
        text
        if path.suffix == ".py"
        else "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    )


@pytest.mark.parametrize(
    "path", [p for p in PAGES + EXAMPLES if code_of(p)], ids=lambda path: path.name
)
def test_code_runs(path, tmp_path):
    (tmp_path / "page.py").write_text(code_of(path))
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([\w./-]+\.\w+|docs/\w+)(?:#[\w-]+)?\)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_reference_has_every_public_name():
    named = set(re.findall(r"`(\w+)[`(]", (ROOT / "docs" / "reference.md").read_text()))
    assert set(sl.__all__) <= named


@pytest.mark.parametrize("package", PACKAGES)
def test_public_functions_and_classes_have_docstrings(package):
    module = importlib.import_module(f"solverlang{package}")
    for name in module.__all__:
        found = getattr(module, name)
        if inspect.isfunction(found) or inspect.isclass(found):
            assert found.__doc__ and not found.__doc__.startswith(f"{name}("), name
