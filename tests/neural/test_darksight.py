"""DarkSight beside scipy's densities, on awkward inputs and files, and its page in a browser."""

import html
import json
import math
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from scipy import spatial, special, stats

import solverlang as sl
from solverlang.cli.main import main
from solverlang.neural.darksight import fitting, local_fidelity, reading
from solverlang.neural.darksight.student import Student, Teacher

torch = pytest.importorskip("torch")
sklearn = pytest.importorskip("sklearn")

from solverlang.neural.darksight import DarkSight  # noqa: E402

BROWSER = next(filter(None, map(shutil.which, ["chromium", "google-chrome", "chrome"])), None)


def teacher(rows, classes=5, seed=0):
    """A Bayes classifier's logits on overlapping clusters in six dimensions, and the labels."""
    means = np.random.default_rng(classes).normal(size=(classes, 6)) * 1.5
    generator = np.random.default_rng(seed)
    labels = generator.integers(classes, size=rows)
    inputs = means[labels] + generator.normal(size=(rows, 6))
    return inputs @ means.T - (means**2).sum(axis=1) / 2, labels


def joint(points, centres, prior, freedom):
    shapes = [
        stats.multivariate_t(centre, df=freedom)
        if freedom < math.inf
        else stats.multivariate_normal(centre)
        for centre in centres
    ]
    return np.log(prior) + np.column_stack([shape.logpdf(points) for shape in shapes])


def divergence(logits, other):
    p, q = special.log_softmax(logits, axis=1), special.log_softmax(other, axis=1)
    return ((np.exp(p) * (p - q)).sum(1) + (np.exp(q) * (q - p)).sum(1)).mean() / 2


@pytest.fixture(scope="module")
def fitted():
    return DarkSight().fit(*teacher(600))


@pytest.mark.parametrize("distribution", ["t", "gaussian"])
def test_the_figures_are_those_of_the_student(distribution):
    logits, _ = teacher(400)
    model = DarkSight(distribution).fit(logits)
    scores = joint(model.embedding_, model.centres_, model.prior_, model.degrees_of_freedom_)
    assert (model.degrees_of_freedom_ == math.inf) == (distribution == "gaussian")
    assert model.symmetric_kl_ == pytest.approx(divergence(logits, scores), rel=0.01)
    assert model.agreement_ == (scores.argmax(1) == logits.argmax(1)).mean() > 0.99
    assert np.allclose(model.log_density_, special.logsumexp(scores, axis=1), atol=1e-3)
    assert np.allclose(
        model.inverse_transform(model.embedding_), special.softmax(scores, 1), atol=1e-4
    )
    assert model.symmetric_kl_ < 0.03


@pytest.mark.parametrize("shape", [[], [0.9]])
def test_gradients_match_finite_differences(shape):
    generator = np.random.default_rng(0)
    logits, points = teacher(7, 4)[0] / 3, generator.normal(size=(2, 7))
    student = Student(generator.normal(size=(4, 2)), generator.normal(size=4), np.array(shape))

    def loss():
        prior = special.softmax(student.weights)
        return 14 * divergence(logits, joint(points.T, student.centres, prior, student.freedom))

    gradients = student.gradients(points, Teacher.of(logits.T), insist=False)
    for values, gradient in zip((points, *student), gradients, strict=True):
        for index in np.ndindex(values.shape):
            before = loss()
            values[index] += 1e-6
            assert (loss() - before) / 1e-6 == pytest.approx(gradient[index], rel=1e-3, abs=1e-3)


def test_new_points_are_placed_as_well_as_fitted_ones(fitted):
    logits, _ = teacher(600, seed=1)
    points = fitted.transform(logits)
    guesses = fitted.inverse_transform(points)
    assert divergence(logits, np.log(guesses)) < 2 * fitted.symmetric_kl_
    assert (guesses.argmax(1) == logits.argmax(1)).mean() > 0.99
    assert np.allclose(fitted.transform(logits[:9]), points[:9], atol=0.05)
    undecided, sure = fitted.score_samples([[1.0, 1, 1, 1, 1], [9, 0, 0, 0, 0]])
    assert undecided < sure
    small = np.array([[0.9, 0.05, 0.02, 0.01, 0.0]])
    for same in (small + 5, special.softmax(small, axis=1)):
        assert np.allclose(fitted.transform(small), fitted.transform(same), atol=0.05)


def test_rows_beyond_the_sample_are_placed_and_a_rare_class_is_kept(monkeypatch):
    monkeypatch.setattr(fitting, "_FITTED_ITEMS", 200)
    logits = np.column_stack([teacher(3000)[0], np.full(3000, -30.0)])
    logits[1234, 5] = 30
    model = DarkSight().fit(logits)
    assert model.agreement_ > 0.995 and model.symmetric_kl_ < 0.04
    assert model.inverse_transform(model.embedding_)[1234].argmax() == 5


def test_local_fidelity_follows_its_definition():
    generator = np.random.default_rng(0)
    points, shares = generator.normal(size=(40, 2)), generator.dirichlet([1, 1, 1], 40)
    nearest = spatial.distance.cdist(points, points).argsort(axis=1)[:, 1:4]
    pairs = [(shares[i], shares[j]) for i, row in enumerate(nearest) for j in row]
    expected = np.mean([spatial.distance.jensenshannon(*pair) for pair in pairs])
    assert local_fidelity(points, shares, k=3) == pytest.approx(expected)


def test_it_is_a_scikit_learn_transformer():
    from sklearn.exceptions import NotFittedError
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline

    model = sklearn.clone(DarkSight().set_params(random_state=3))
    assert model.get_params() == {"distribution": "t", "kind": "auto", "random_state": 3}
    with pytest.raises(NotFittedError):
        model.transform([[1, 2]])
    pipeline = make_pipeline(model, KNeighborsClassifier()).fit(*teacher(200))
    logits, labels = teacher(200, seed=1)
    assert pipeline.score(logits, labels) > (logits.argmax(1) == labels).mean() - 0.05


@pytest.mark.parametrize(
    "rows",
    [
        np.eye(3)[[0, 1, 2, 0]],
        special.softmax(teacher(50)[0], axis=1).round(2) * 100,
        [[0, -np.inf, 3], [2, 0, -1e30], [0, 9, 1]],
        [[5.0, -1.0]],
        np.tile([9.0, 0, 0], (5, 1)),
    ],
    ids=["one-hot", "rounded percentages", "masked", "one row", "one class predicted"],
)
def test_awkward_predictions_get_a_faithful_map(rows):
    model = DarkSight().fit(rows)
    assert np.isfinite(model.embedding_).all()
    assert model.symmetric_kl_ < 0.03 and model.agreement_ == 1


def test_bad_inputs_are_named(fitted, tmp_path):
    fit, out = DarkSight().fit, tmp_path / "map.png"
    for message, call in {
        "row 1 .* NaN": lambda: fit([[1, 2], [np.nan, 0]]),
        "only one class": lambda: fit(np.ones((5, 1))),
        "do not sum to 1": lambda: fit([[0.2, 0.3], [0.9, 0.8]]),
        "row 2 .* is not probabilities": lambda: fit([[0.5, 0.5], [0.1, 0.9], [0.0, 0.0]]),
        "shape": lambda: fit(np.zeros((0, 3))),
        "limits are 2,000 classes": lambda: fit(np.zeros((3, 5000))),
        "real numbers": lambda: fit([["a", "b"]]),
        "1 labels for 2 rows": lambda: fit([[1, 2], [3, 4]], [0]),
        "needs its data": lambda: fit(torch.nn.Linear(2, 2)),
        "has 5 classes": lambda: fitted.transform([[1, 2]]),
        "599 labels for 600": lambda: fitted.save(out, labels=[0] * 599),
        "label '5' is neither": lambda: fitted.save(out, labels=[5] * 600),
        "2 images for 600": lambda: fitted.save(out, images=np.zeros((2, 8, 8))),
        "must end in": lambda: fitted.save(tmp_path / "map.pdf"),
    }.items():
        with pytest.raises(sl.InputError, match=message):
            call()
    assert not list(tmp_path.iterdir())


def test_a_module_with_a_loader_is_run_in_evaluation_mode(tmp_path):
    from torch.utils.data import DataLoader, TensorDataset

    logits, labels = map(torch.tensor, teacher(100))
    module = torch.nn.Dropout(0.9)
    model = DarkSight().fit(module, DataLoader(TensorDataset(logits, labels), 32))
    assert module.training
    direct = DarkSight().fit(logits.float().requires_grad_())
    assert np.array_equal(model.embedding_, direct.embedding_)
    model.save(tmp_path / "map.csv")
    table = np.loadtxt(tmp_path / "map.csv", delimiter=",", skiprows=1)
    assert np.allclose(table[:, :2], model.embedding_) and list(table[:, 4]) == labels.tolist()


def test_the_result_of_a_neural_search():
    from solverlang import neural

    inputs = torch.randn(3, 200, 2, generator=torch.Generator().manual_seed(0))
    task = neural.Task("side", *[(xs, xs[:, 0] > 0) for xs in inputs])
    found = neural.learn_sequence([task], steps=100, candidates=1).found["side"]
    model = DarkSight().fit(found, neural.Examples(inputs[2], inputs[2, :, 0] > 0))
    sides = model.inverse_transform(model.embedding_).argmax(1)
    assert (sides != (inputs[2, :, 0] > 0).numpy()).mean() == pytest.approx(found.test_error)


def test_a_recogniser_from_a_neural_library():
    from solverlang import neural

    library = neural.Library()
    module = torch.nn.Sequential(torch.nn.Linear(3, 1), torch.nn.Sigmoid())
    library.add("recognise", module, neural.Real(3), neural.Bool(1))
    inputs = 3 * torch.randn(60, 3, generator=torch.Generator().manual_seed(0))
    for classifier in (library["recognise"], library.network(["recognise"])):
        model = DarkSight().fit(classifier, inputs)
        recovered = model.inverse_transform(model.embedding_)[:, 1]
        assert np.allclose(recovered, module(inputs).detach()[:, 0], atol=0.03)


@pytest.mark.parametrize(
    ("text", "names", "labels"),
    [
        ("1.5 -2 3\n  4   5.25 -6e0 \n", None, None),
        ("\ufeffa,b,c\r\n1.5,-2,3\r\n\r\n4,5.25,-6\r\n,,\r\n", "abc", None),
        ("Logits of the test set\n\na;b;c\n1,5;-2;3\n4;5,25;-6\n", "abc", None),
        (",0,1,2\n0,1.5,-2,3\n1,4,5.25,-6\n", "012", None),
        ('file\tx\ty\tz\tLabel\n"p q"\t1.5\t-2\t3\tz\nr\t4\t5.25\t-6\ty\n', "xyz", "zy"),
        ("a,b,c,note\n1.5,-2,3,odd\n4,5.25,-6,\n", "abc", None),
    ],
)
def test_text_as_people_save_it(text, names, labels, tmp_path):
    (tmp_path / "scores").write_bytes(text.encode())
    found = reading.read_scores(str(tmp_path / "scores"))
    assert found.values.tolist() == [[1.5, -2, 3], [4, 5.25, -6]]
    assert found.names == (names and list(names))
    assert labels == (None if found.labels is None else "".join(found.labels))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#DIV/0!,2,3\n4,5,6\n", "line 1: '#DIV/0!' is not a number"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3: 2 cells"),
        ("a,b,c\n1,2,\n4,5,\n", "line 2: '' is not a number"),
        ("0,1\n0.5,0.5\n", "may be a header or a prediction"),
        ("0.5,0.25,3\n0.25,1.5,0\n" * 15, "column 3 has whole numbers"),
    ],
)
def test_ambiguous_text_is_refused(text, message, tmp_path):
    (tmp_path / "scores").write_text(text)
    with pytest.raises(sl.InputError, match=message):
        reading.read_scores(str(tmp_path / "scores"))


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    logits, labels = teacher(200)
    np.savez("run.npz", logits=logits, labels=labels, images=np.zeros((200, 3, 8, 8)))
    np.savetxt("labels.txt", labels)
    np.savetxt("short.txt", labels[1:], "%d", header="label", comments="")
    np.save("pickled.npy", np.array([{}]))
    line = "darksight run.npz --labels labels.txt --images run.npz --out map.png --json"
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "solverlang", *line.split()],
        capture_output=True,
        text=True,
    )
    found = json.loads(done.stdout)
    assert not re.search(r"\| +(torch|sklearn)$", done.stderr, re.MULTILINE)
    assert found["symmetric_kl"] == pytest.approx(DarkSight().fit(logits).symmetric_kl_, rel=0.1)
    assert found["agreement"] > 0.99
    assert found["teacher_accuracy"] == (logits.argmax(1) == labels).mean()
    assert len(Image.open("map.png").getcolors(1 << 20)) > 100
    for line, message in {
        "run.npz --labels short.txt": "199 labels for 200 rows",
        "run.npz:absent": "it has logits, labels, images",
        "pickled.npy": "not a NumPy file of plain numbers",
        "absent.csv": "No such file",
    }.items():
        assert main(["darksight", *line.split(), "--out", "map.png"]) == 2
        assert message in capsys.readouterr().err


# What a user does, as events. It notes what the page then shows.
VISIT = """<script>
window.addEventListener("load", () => {
  const seen = {}, box = canvas.getBoundingClientRect();
  const at = () => ({clientX: box.left + screenX(xs[ITEM]), clientY: box.top + screenY(ys[ITEM])});
  const pixels = () => pen.getImageData(0, 0, canvas.width, canvas.height).data;
  const ink = () => { draw(); return pixels().filter(Boolean).length; };
  const set = (id, change) => Object.assign($(id), change).dispatchEvent(new Event("change"));
  seen.first = $("unusual").firstChild.textContent;
  seen.ink = ink();
  set("contours", {checked: false});
  seen.plain = ink();
  const before = at();
  canvas.dispatchEvent(new WheelEvent("wheel", {deltaY: -500, ...before}));
  seen.zoom = view.scale / view.whole;
  seen.drift = Math.hypot(at().clientX - before.clientX, at().clientY - before.clientY);
  canvas.dispatchEvent(new PointerEvent("pointermove", at()));
  seen.tip = $("tip").hidden ? "" : $("tip").textContent;
  seen.pixel = $("tip").querySelector("canvas").getContext("2d").getImageData(2, 2, 1, 1).data[0];
  set("errors", {checked: true});
  seen.errors = $("count").textContent;
  set("class", {value: "1"});
  seen.both = $("count").textContent;
  seen.markup = document.querySelectorAll("b, img").length;
  const loaded = performance.getEntriesByType("resource");
  seen.requests = loaded.filter(entry => !entry.name.startsWith("data:")).length;
  document.title = JSON.stringify(seen);
});
</script>"""


@pytest.mark.skipif(BROWSER is None, reason="no browser")
def test_the_page_in_a_browser(fitted, tmp_path):
    logits, labels = teacher(600)
    images = np.broadcast_to(np.arange(600)[:, None, None] % 256, (600, 6, 6)).astype("u1")
    names = [f"</script><b>{number}</b><!--" for number in range(5)]
    fitted.save(page := tmp_path / "map.html", images=images, names=names)
    item = int(fitted.unusual(1)[0])
    page.write_text(page.read_text() + VISIT.replace("ITEM", str(item)))
    flags = f"--headless --disable-gpu --dump-dom --user-data-dir={tmp_path / 'user'}"
    flags += " --disable-background-networking --window-size=1200,800"
    flags += " --no-sandbox" * (os.geteuid() == 0)  # Chromium refuses to run as root with one
    done = subprocess.run(
        [BROWSER, *flags.split(), page.as_uri()], capture_output=True, text=True, timeout=120
    )
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", done.stdout)[1]))
    wrong = logits.argmax(1) != labels
    assert seen["first"].startswith(f"Row {item},")
    assert seen["ink"] > seen["plain"] > 1000
    assert seen["zoom"] == pytest.approx(math.e) and seen["drift"] < 5
    top = special.softmax(logits[item]).max()
    assert seen["tip"].startswith(f"Row {item}True class: {names[labels[item]]}")
    assert f"{names[logits[item].argmax()]}{top:.1%}" in seen["tip"]
    assert seen["pixel"] == item % 256
    assert seen["errors"] == f"{wrong.sum()} of 600 shown"
    assert seen["both"] == f"{(wrong & (logits.argmax(1) == 1)).sum()} of 600 shown"
    assert seen["markup"] == seen["requests"] == 0
