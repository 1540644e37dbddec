import pytest

import solverlang as sl
from solverlang.config import current_settings


def test_each_source_overrides_the_one_before(tmp_path, monkeypatch):
    (inner := tmp_path / "inner").mkdir()
    monkeypatch.chdir(inner)
    (tmp_path / "pyproject.toml").write_text(
        '[tool.solverlang]\nsolver = "z3"\ntimeout = 1\nunroll = 1\nmemory = 1'
    )
    (tmp_path / "solverlang.toml").write_text("\ufefftimeout = 2\r\nunroll = 2\r\nmemory = 2")
    monkeypatch.setenv("SOLVERLANG_UNROLL", "3")
    monkeypatch.setenv("SOLVERLANG_MEMORY", "3")
    with sl.settings(memory=4, progress=False):
        assert current_settings(progress=True) == ("z3", 2, 3, 4, True, *current_settings()[5:])
    assert current_settings().memory == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("timout = 3", "unknown setting 'timout'"),
        ('timeout = "soon"', "timeout must be a positive"),
        ("unroll = 1.5", "unroll must be"),
        ("solver = ", "line 1|end of document"),
    ],
)
def test_a_mistake_names_its_file(tmp_path, monkeypatch, text, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "solverlang.toml").write_text(text)
    with pytest.raises(sl.SettingsError, match=f"solverlang.toml: .*({message})"):
        current_settings()
