"""Searching, the library, and sequences, on points of the plane."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.utils.data import TensorDataset

import solverlang as sl
from solverlang import neural
from solverlang.neural import Bool, Examples, Library, List, Real, Task

torch.set_num_threads(1)
SAVED = Path(__file__).parent.parent / "saved" / "library-1"
QUICK = {"steps": 150, "candidates": 6}


def points(seed, *shape):
    return torch.randn(*shape, 2, generator=torch.Generator().manual_seed(seed))


def above(xs):
    return xs[..., 1] > xs[..., 0]


def recognise():
    return Task("above", *[(xs, above(xs)) for xs in (points(n, 600) for n in range(3))])


def count(test_seed=5):
    splits = [points(3, 30, 3), points(4, 100, 7), points(test_seed, 100, 7)]
    return Task("count", *[(xs, above(xs).sum(1).float()) for xs in splits], takes=List[Real(2)])


@pytest.fixture(scope="module")
def library():
    return neural.learn_sequence([recognise(), count()], **QUICK)


def same_weights(a, b):
    pairs = [(x.state_dict(), b[name].state_dict()) for name, x in a.items()]
    return list(a) == list(b) and all(torch.equal(x[k], y[k]) for x, y in pairs for k in x)


def test_a_later_task_reuses_a_module_and_its_error_is_true(library):
    found, xs = library.found["count"], points(5, 100, 7)
    assert "mlp_1" in found.reused
    error = (found.network(xs)[:, 0] - above(xs).sum(1)).square().mean().sqrt()
    assert found.test_error == pytest.approx(error.item(), rel=1e-4)
    assert error < 0.45
    assert type(library["mlp_1"]) is nn.Sequential


def test_old_tasks_give_the_same_outputs_after_new_ones():
    library = neural.learn_sequence([recognise()], **QUICK)
    old, xs = library.found["above"].network, points(9, 50)
    before = old(xs)
    neural.learn_sequence([count()], library, **QUICK)
    library.found["count"].network.train()(points(1, 9, 4) + 5)
    assert torch.equal(old(xs), before)


def test_test_data_choose_nothing_and_the_callers_random_numbers_are_kept(library):
    state = torch.get_rng_state()
    a, b = (neural.search(count(seed), library, **QUICK) for seed in (5, 6))
    assert (a.trials, a.program) == (b.trials, b.program)
    assert a.test_error != b.test_error
    assert torch.equal(torch.get_rng_state(), state)


def test_poor_candidates_are_dropped_early():
    trials = neural.search(count(), steps=300, candidates=8).trials
    assert len(trials) == 8
    assert sum(trial.steps < trials[0].steps / 2 for trial in trials) >= 5


def test_evolution_finds_a_good_program_within_its_budget(library):
    found = neural.search(count(), library, strategy="evolutionary", steps=60, candidates=18)
    assert len(found.trials) == 18
    assert found.test_error < 0.7 * count().test.targets.std()


def test_the_executor_gives_the_same_result(library):
    here = neural.search(count(), library, steps=20, candidates=3)
    with sl.settings(workers=2):
        there = neural.search(count(), library, steps=20, candidates=3, parallel=True)
    assert here.trials == there.trials


def test_a_frozen_module_sees_each_item_about_once():
    seen = []
    module = nn.Sequential(nn.Linear(2, 3))
    module.register_forward_hook(lambda _, args, __: seen.append(len(args[0])))
    library = Library(templates=[one for one in neural.TEMPLATES if one.name == "lstm"])
    library.add("encoder", module, Real(2), Real(3))
    pool, rows = points(0, 40), torch.randint(40, (3000,))
    examples = Examples(List(rows, [5] * 600), torch.zeros(600), pool=pool)
    found = neural.search(Task("t", examples, examples), library, steps=100, candidates=4)
    assert any("encoder" in trial.program and trial.steps for trial in found.trials)
    assert sum(seen) < 400


def test_a_saved_library_gives_the_same_outputs(library, tmp_path):
    library.save(tmp_path)
    loaded, xs = Library.load(tmp_path), points(7, 20, 4)
    assert same_weights(library, loaded)
    assert torch.equal(loaded.found["count"].network(xs), library.found["count"].network(xs))
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".safetensors"}


def test_library_version_1():
    network = Library.load(SAVED).found["count"].network
    assert network([[[0.0, 2], [2, 0], [-1, 1]]]).item() == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda index, weights: weights.write_bytes(weights.read_bytes()[:-4]), "has changed"),
        (lambda index, weights: weights.unlink(), "copy the whole folder"),
        (lambda index, weights: index.write_text(index.read_text()[:90]), "not a solverlang"),
        (
            lambda index, _: index.write_text(
                json.dumps({**json.loads(index.read_text()), "version": 2})
            ),
            "upgrade solverlang",
        ),
    ],
)
def test_a_damaged_library_is_refused(tmp_path, damage, message):
    folder = Path(shutil.copytree(SAVED, tmp_path / "copy"))
    damage(folder / "library.json", next(folder.glob("*.safetensors")))
    with pytest.raises(sl.InputError, match=message):
        Library.load(folder)


def test_users_templates_and_pretrained_modules(tmp_path):
    def linear(wanted):
        return nn.Linear(8, 1) if (wanted.takes, wanted.gives) == ((Real(8),), Real(1)) else None

    templates, encoder = [neural.Template("linear", linear)], nn.Linear(2, 8)
    library = Library(templates=templates)
    library.add("encoder", encoder, Real(2), Real(8))
    xs = points(0, 200)
    found = library.keep(neural.search(Task("sum", (xs, xs.sum(1))), library))
    assert str(found.program) == "compose(linear_1, encoder)"
    assert found.validation_error < 0.1
    assert encoder.weight.requires_grad
    library.save(tmp_path)
    with pytest.raises(sl.InputError, match="modules={'encoder'"):
        Library.load(tmp_path, templates=templates)
    with pytest.raises(sl.InputError, match="pass it in templates="):
        Library.load(tmp_path, modules={"encoder": nn.Linear(2, 8)})
    loaded = Library.load(tmp_path, templates=templates, modules={"encoder": nn.Linear(2, 8)})
    assert same_weights(library, loaded)
    with pytest.raises(sl.InputError, match=r"said to give Real\(3\).*\(batch, 8\)"):
        library.add("other", encoder, Real(2), Real(3))
    with pytest.raises(sl.InputError, match=r"said to be Real\(5\) -> Real\(8\), but fails"):
        library.add("other", encoder, Real(5), Real(8))


def test_a_sequence_resumes_where_it_was_stopped(library, tmp_path):
    def stop(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        neural.learn_sequence([recognise(), count()], checkpoint=tmp_path, report=stop, **QUICK)
    seconds = Library.load(tmp_path).found["above"].seconds
    resumed = neural.learn_sequence([recognise(), count()], checkpoint=tmp_path, **QUICK)
    assert resumed.found["above"].seconds == seconds
    assert resumed.found["count"].trials == library.found["count"].trials
    assert same_weights(resumed, library)
    with pytest.raises(sl.InputError, match="count that was learned from other data"):
        neural.learn_sequence([recognise(), count(6)], checkpoint=tmp_path, **QUICK)


def test_a_dataset_is_read_as_its_tensors_are():
    xs = points(0, 30)
    labels = above(xs).long() * 2
    a = Task("t", TensorDataset(xs, labels), gives=Bool(3))
    b = Task("t", (xs.double().numpy(), labels.tolist()), gives=Bool(3))
    assert (len(a.train), len(a.validation), a.train.digest()) == (25, 5, b.train.digest())

    class Ragged(torch.utils.data.Dataset):
        def __len__(self):
            return 12

        def __getitem__(self, index):
            return points(index, index % 4), float(index % 4)

    task = Task("t", Ragged(), Ragged())
    assert str(task.takes) == "List[Real(2)]"
    assert task.train.inputs.lengths.tolist() == task.train.targets[:, 0].tolist()


@pytest.mark.parametrize(
    ("train", "options", "message"),
    [
        ((points(0, 9), torch.zeros(8)), {}, "9 inputs and 8 targets"),
        ((points(0, 9), torch.arange(9)), {}, "classes or quantities"),
        ((points(0, 9), torch.arange(9)), {"gives": Bool(5)}, "0 to 4, not 5"),
        ((points(0, 9) / 0, torch.zeros(9)), {}, "NaN or infinity"),
        ((points(0, 9), torch.zeros(9, 2)), {"gives": Real(3)}, r"must be Real\(3\)"),
        (
            (points(0, 9, 3), torch.zeros(9)),
            {"validation": (points(0, 9, 7), torch.zeros(9))},
            "validation examples .* takes=neural.List",
        ),
        ("data.csv", {}, r"expected \(inputs, targets\)"),
    ],
)
def test_bad_tasks_are_explained(train, options, message):
    with pytest.raises(sl.InputError, match=message):
        Task("t", train, **options)
