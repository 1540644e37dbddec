"""Visual concepts, on the project's own generator."""

import io
import json
import math
from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import solverlang as sl
from solverlang.cli.main import main
from solverlang.domains import svrt
from solverlang.grammars.geometry import Pose, geometry
from solverlang.grammars.turtle import grid

SHAPES = [2, 2, 4, 2, 4, 4, 6, 2, 3, 4, 2, 3, 4, 3, 4, 6, 4, 6, 2, 2, 2, 3, 3]


def images(problem, label, seeds=range(3)):
    return [svrt.generate(problem, label, seed) for seed in seeds]


def summary(image):
    picture = svrt.parse(image)
    copies = sorted(Counter(picture.identities.tolist()).values())
    return copies, len(picture.contains), len(picture.borders)


def test_shapes_are_counted():
    for problem, count in enumerate(SHAPES, 1):
        for label in (0, 1):
            assert len(svrt.parse(svrt.generate(problem, label))) == count, (problem, label)


def test_a_known_drawing_is_measured():
    image = Image.new("L", (256, 128), 255)
    draw = ImageDraw.Draw(image)
    draw.rectangle((20, 20, 100, 100), outline=0)
    draw.rectangle((40, 40, 80, 80), outline=0)
    draw.ellipse((101, 45, 131, 75), outline=0)
    draw.polygon([(200, 30), (230, 30), (200, 50)], fill=0)
    picture = svrt.parse(image)
    centres = (np.array([60 + 60j, 60 + 60j, 116 + 60j, 210 + 36.7j]) - (127.5 + 63.5j)) / 2
    assert picture.centres == pytest.approx(centres, abs=0.4)
    assert picture.identities.tolist() == [1, 1, 2, 3]
    assert picture.scales == pytest.approx([1, 0.25, 1, 1], abs=0.01)
    assert (picture.contains, picture.borders) == ([(0, 1)], [(0, 2)])
    assert (picture.regularity(4) > 0).tolist() == [True, True, False, False]


def test_poses_are_told_apart():
    outline = np.array([0, 30, 30 + 10j, 10 + 10j, 10 + 40j, 40j])
    for pose, other in [
        (Pose.UPRIGHT, outline * 0.7),
        (Pose.LEFT_RIGHT, 30 - outline.conj()),
        (Pose.TOP_BOTTOM, 40j + outline.conj()),
        (Pose.TURNED, 25 + outline * np.exp(1j)),
    ]:
        image = Image.new("L", (128, 128), 255)
        for points in (outline + 5 + 5j, other + 70 + 60j):
            ImageDraw.Draw(image).polygon([(p.real, p.imag) for p in points], outline=0)
        picture = svrt.parse(image)
        found = {p for p in Pose if p is not Pose.FACING and picture.evidence(p)[0, 1] > 0}
        assert found == {
            pose,
            Pose.TURNED if pose in (Pose.UPRIGHT, Pose.TURNED) else Pose.MIRRORED,
        }


def jpeg(image):
    image.convert("RGB").save(data := io.BytesIO(), "jpeg", quality=70)
    return Image.open(data)


def transparent(image):
    clear = Image.new("RGBA", image.size, (0, 0, 0, 0))
    clear.putalpha(ImageOps.invert(image))
    return clear


@pytest.mark.parametrize(
    "change",
    [
        jpeg,
        transparent,
        ImageOps.invert,
        lambda image: image.convert("P"),
        lambda image: ImageOps.colorize(image, "yellow", "navy"),
        lambda image: image.resize((300, 300), Image.Resampling.LANCZOS),
        lambda image: image.resize((640, 640), Image.Resampling.NEAREST),
        lambda image: Image.fromarray(np.asarray(image).astype(np.uint16) * 200 + 5000),
    ],
)
def test_pictures_as_users_have_them(change):
    for problem, wanted in [(3, ([1, 1, 1, 1], 0, 2)), (8, ([2], 1, 0)), (5, ([2, 2], 0, 0))]:
        assert summary(change(svrt.generate(problem, 1).convert("L"))) == wanted


def test_no_image_is_dropped_silently(tmp_path):
    (tmp_path / "text.png").write_text("not an image")
    Image.new("L", (64, 64), 255).save(tmp_path / "blank.png")
    dots = np.kron(np.indices((15, 15)).prod(axis=0) % 2, np.ones((8, 8)))
    Image.fromarray(dots > 0).save(tmp_path / "dots.png")
    Image.fromarray(np.random.default_rng(0).random((64, 64)) > 0.5).save(tmp_path / "noise.png")
    for name, cause in [
        ("noise.png", "plain background"),
        ("text.png", "not an image"),
        ("blank.png", "no shape"),
        ("dots.png", "limit of 24 shapes"),
        ("absent.png", "No such file"),
    ]:
        with pytest.raises(sl.InputError, match=f"{name}: .*{cause}"):
            svrt.learn([svrt.generate(1, 1), tmp_path / name])


@pytest.mark.parametrize(
    ("problem", "label", "bits"), [(1, 1, 3122.585), (1, 0, 6123.585), (10, 1, 3131)]
)
def test_the_papers_costs(problem, label, bits):
    assert svrt.learn(images(problem, label), "paper").bits == pytest.approx(bits, abs=1e-3)


def test_the_papers_grid_and_tolerance():
    assert [len(grid(shapes, 1)) for shapes in (2, 3, 4, 6)] == [8, 18, 28, 48]
    pictures = list(map(svrt.parse, images(9, 1)))
    fit = svrt.learn(pictures, "paper")
    assert "move" in str(fit.program) and "z1" in str(fit.program)
    for picture, explanation in zip(pictures, fit.explanations, strict=True):
        path = fit.program(**explanation.inputs).path
        misses = np.array(path) - picture.centres[list(explanation.matching)]
        assert max(np.abs(misses.real).max(), np.abs(misses.imag).max()) <= 3


def test_different_counts():
    mixed = [svrt.generate(1, 1), svrt.generate(14, 1)]
    assert "has 2 and the image has 3" in svrt.learn(mixed, "paper").reason
    assert str(svrt.learn(mixed).program).endswith("and any number more")
    classify = svrt.Classifier({"same": images(1, 1), "other": images(1, 0)}, "paper")
    assert classify(mixed[1]) == (None, {"same": math.inf, "other": math.inf})


@pytest.mark.parametrize(
    ("problem", "phrase"),
    [(6, "as long as"), (11, "touching"), (14, "previous two"), (20, "face it"), (21, "turned")],
)
def test_concepts_are_learned_and_told_apart(problem, phrase):
    classify = svrt.Classifier({str(label): images(problem, label) for label in (0, 1)})
    assert phrase in str(classify.fits["1"].program)
    assert phrase not in str(classify.fits["0"].program)
    for label in (0, 1):
        assert classify(svrt.generate(problem, label, 9)).label == str(label)


def test_a_decision_does_not_depend_on_earlier_ones():
    classes, tests = {str(c): images(19, c) for c in (0, 1)}, images(19, 1, [7, 8])
    assert svrt.Classifier(classes).each(tests)[1] == svrt.Classifier(classes)(tests[1])


def test_a_users_grammar():
    assert "again" not in str(svrt.learn(images(1, 1), geometry.without("copy", "copy_or_new")))


@pytest.mark.parametrize("grammar", ["extended", "paper"])
def test_samples_show_the_concept(grammar):
    pictures = list(map(svrt.parse, images(8, 1)))
    fit = svrt.learn(pictures, grammar)
    for seed in range(3):
        image, faithful = svrt.sample(fit, pictures, seed)
        assert faithful and summary(image)[1:] == (1, 0)


def test_commands(tmp_path, monkeypatch, capsys):
    def run(*arguments, status=0):
        assert main(["svrt", *arguments]) == status
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    run("generate", "set", "--problem", "1", "--problem", "4", "--count", "4")
    assert "another image" in run("generate", "set", "--seed", "1", status=2).err
    (tmp_path / "set/problem_04/class_1").rename(tmp_path / "set/problem_04/nested")
    (tmp_path / "set/problem_04/nested/Thumbs.db").write_text("")

    assert "again, upright" in run("learn", "set/problem_01/class_1").out
    assert Image.open("svrt-sheet.png").width > 500
    first = "set/problem_01/class_1/000.png"
    assert "is one of the images" in run("learn", first, "--out", first, status=2).err

    classes = ["set/problem_01/class_0", "set/problem_01/class_1/", "set/problem_04/nested"]
    options = [word for folder in classes for word in ("--class", folder)]
    svrt.generate(1, 1, 9).save("a.png")
    svrt.generate(4, 1, 9).convert("L").save("b.JPG")
    found = json.loads(run("classify", *options, "a.png", "b.JPG", "--json").out)
    assert [(row["image"], row["label"]) for row in found] == [
        ("a.png", "class_1"),
        ("b.JPG", "nested"),
    ]
    assert list(found[0]["bits"]) == ["class_0", "class_1", "nested"]
    assert "two classes" in run("classify", *options[:2], "a.png", status=2).err

    report = json.loads(run("evaluate", "set", "--trials", "2", "--json").out)
    assert [row["outcomes"] for row in report["problems"]] == [4, 4] and report["mean"] > 0.8
    assert Image.open("svrt-accuracy.png").width > 300
    assert "needs 4 + 1" in run("evaluate", "set", "--examples", "4", status=2).err
