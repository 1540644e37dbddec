import gzip
import itertools
import json
import struct

import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import dijkstra

import solverlang as sl
from solverlang import neural
from solverlang.cli.main import main
from solverlang.domains.lifelong import baselines, curves, images, plots, tasks
from solverlang.domains.lifelong.names import SEQUENCES
from solverlang.domains.lifelong.sequences import sequence

torch.set_num_threads(1)
IDX = ["train-images-idx3", "train-labels-idx1", "t10k-images-idx3", "t10k-labels-idx1"]


def arrays():
    """An image's class is the place of its brightest pixel."""
    generator, made = np.random.default_rng(0), {}
    for split, count in ("train", 240), ("test", 60):
        labels = np.arange(count, dtype=np.uint8) % 10
        pixels = generator.integers(0, 40, (count, 64), dtype=np.uint8)
        pixels[np.arange(count), 6 * labels] = 255
        made |= {f"x_{split}": pixels.reshape(-1, 8, 8), f"y_{split}": labels}
    return made


def classes(pictures):
    return pictures.flatten(1).argmax(1) // 6


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    for name in "mnist", "fashion_mnist_subset", "gtsrb_speed":
        np.savez(folder / name, **arrays())
    return folder


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(tasks, "SIZES", (300, 100, 100))
    monkeypatch.setattr(tasks, "GRIDS", (30, 10, 10))


def write_idx(folder, suffix="-ubyte", opener=open):
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in zip(IDX, arrays().values(), strict=True):
        with opener(folder / (name + suffix), "wb") as file:
            file.write(struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape))
            file.write(array.tobytes())


@pytest.mark.parametrize(
    "write",
    [
        write_idx,
        lambda folder: write_idx(folder / "MNIST" / "raw", "-ubyte.gz", gzip.open),
        lambda folder: np.savez(
            folder / "MNIST.npz",
            **{
                k: v.reshape(-1, 64) / 255 if k[0] == "x" else v[:, None]
                for k, v in arrays().items()
            },
        ),
    ],
)
def test_each_way_of_saving_digits_reads_the_same(data, tmp_path, write):
    write(tmp_path)
    for got, wanted in zip(
        images.load("digits", tmp_path), images.load("digits", data), strict=True
    ):
        assert torch.allclose(got.images, wanted.images, atol=1e-5)
        assert torch.equal(got.labels, wanted.labels)


def test_bad_data_is_explained(tmp_path):
    def refused(message):
        with pytest.raises(sl.InputError, match=message):
            sequence("CS1", tmp_path)

    refused("no digits here; it needs mnist.npz")
    write_idx(tmp_path)
    (tmp_path / f"{IDX[0]}-ubyte").write_bytes(struct.pack(">4I", 0x803, 9, 28, 28))
    refused("cut short")
    (tmp_path / f"{IDX[0]}-ubyte").write_bytes(struct.pack(">4I", 0x803, 2**31, 28, 28))
    refused("larger than the limit")
    (tmp_path / f"{IDX[1]}-ubyte").unlink()
    refused("no train-labels file")
    (tmp_path / "mnist.npz").write_text("<html>")
    refused("mnist.npz: cannot be read")
    np.savez(tmp_path / "mnist.npz", **{**arrays(), "y_test": np.array([{}] * 60)})
    refused("mnist.npz: cannot be read")
    with pytest.raises(sl.InputError, match="needs signs images; pass --data"):
        sequence("GS1")


def test_frames_of_one_sign_stay_on_one_side(tmp_path):
    made = arrays()
    made["x_train"], made["y_train"] = (made[k].repeat(3, 0) for k in ("x_train", "y_train"))
    np.savez(tmp_path / "gtsrb.npz", **made, track_train=np.arange(240).repeat(3))
    train, validation, _ = images.load("signs", tmp_path)
    assert torch.cdist(train.images.flatten(1), validation.images.flatten(1)).min() > 0.1


@pytest.mark.parametrize("name", SEQUENCES)
def test_each_sequence_has_distinct_tasks(data, name):
    for seed in range(5 if name == "LS" else 1):
        names = [task.name for task in sequence(name, data, seed)]
        assert len(set(names)) == {"SS": 2, "GS1": 2, "GS2": 3, "LS": 9}.get(name, 4)


def test_targets_follow_from_the_images(data):
    recognise, count, *_ = sequence("CS2", data, seed=1)
    _, total = sequence("SS", data)
    assert (recognise.name, count.name) == ("recognise(3)", "count(3)")
    assert torch.equal(classes(recognise.test.inputs) == 3, recognise.test.targets[:, 0] == 1)
    for task, value in (count, lambda c: c == 3), (total, lambda c: c):
        for examples, lengths in (task.train, {2, 3, 4, 5}), (task.test, {6, 7, 8}):
            wanted = [int(value(classes(row)).sum()) for row in examples.inputs]
            assert examples.targets[:, 0].tolist() == wanted
            assert set(examples.inputs.lengths.tolist()) == lengths


def test_paths_are_those_of_scipy(data):
    _, paths, _ = sequence("GS2", data)
    assert set(paths.train.inputs.nodes.lengths.tolist()) == {9, 16}
    for cells, targets in zip(paths.test.inputs, paths.test.targets, strict=True):
        costs, weights = classes(cells).clamp(min=1).numpy(), np.zeros((25, 25))
        for a, b in itertools.permutations(range(25), 2):
            weights[a, b] = costs[b] * (abs(a // 5 - b // 5) + abs(a % 5 - b % 5) == 1)
        assert targets[:, 0].tolist() == (1 + dijkstra(weights, indices=0)).tolist()


def test_low_level_transfer_keeps_all_but_the_last_layer(data):
    recognise, count, *_ = sequence("CS2", data)
    earlier = baselines.standalone(recognise, 0)
    (old_mlp, old_cnn), again = earlier.units, baselines.transferred(recognise, earlier, 1).units
    lstm, mlp, cnn = baselines.transferred(count, earlier, 1).units
    assert [unit.name for unit in (lstm, mlp, cnn)] == ["lstm", "mlp", "cnn"]
    assert all(map(torch.equal, cnn.parameters(), old_cnn.parameters()))
    assert torch.equal(mlp.module[2].weight, old_mlp.module[2].weight)
    assert not torch.equal(again[0].module[4].weight, old_mlp.module[4].weight)


def test_the_curves_command_on_ten_classes(data, capsys):
    options = ["--percent", "100", "--steps", "5", "--candidates", "1", "--json"]
    assert main(["houdini", "curves", "SS", "--data", str(data), *options]) == 0
    points = json.loads(capsys.readouterr().out)["points"]
    assert [point["task"] for point in points] == ["classify(digits)"] * 2 + ["sum(digits)"] * 3


def test_curves_have_every_method_and_are_drawn(data, tmp_path):
    two = itertools.islice(sequence("GS2", data), 2)
    points = list(curves.learning_curves(two, shares=[0.2, 1], steps=10, candidates=2))
    assert [(p.method, p.examples) for p in points if p.task == "paths(digits)"] == [
        (method, size)
        for size in (6, 30)
        for method in ("HOUDINI", "CNN to LSTM", "low-level transfer")
    ]
    plots.plot(points, tmp_path / "curves.png")
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_learns_real_digits_and_resumes(tmp_path, capsys):
    command = ["houdini", "run", "cs2", "--seed", "1", "--steps", "100", "--candidates", "5"]
    command += ["--library", str(tmp_path)]
    assert main([*command, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["tasks"]
    assert [t["name"] for t in found] == ["recognise(3)", "count(3)", "count(4)", "recognise(4)"]
    assert found[3]["test_error"] < 0.2
    assert all(task["seconds"] > 0 for task in found)
    assert str(neural.Library.load(tmp_path).found["count(3)"].program) == found[1]["program"]
    assert main(command) == 0
    assert f"count(4) = {found[2]['program']}\n  RMSE" in capsys.readouterr().out
