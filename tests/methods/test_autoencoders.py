"""The fast loss, gradients, convolution and embedding against the plain models, and what training promises."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from benchmarks.plain_autoencoder import PlainAutoencoder, organism
from hypertaxa import Cohort, embed, read
from hypertaxa.errors import InputError
from hypertaxa.methods import METHODS, fit
from hypertaxa.methods.autoencoders import batches, checkpoints, devices
from hypertaxa.methods.autoencoders import training as trainer
from hypertaxa.methods.autoencoders.batches import Batch
from hypertaxa.methods.autoencoders.hubs import find_hubs
from hypertaxa.methods.autoencoders.model import gradients, initial_weights, loss_and_f1
from hypertaxa.methods.autoencoders.optimiser import TABLES
from hypertaxa.methods.autoencoders.parameters import HyperedgesParameters
from hypertaxa.methods.autoencoders.schedule import Round, allowed_rounds, is_finished
from hypertaxa.methods.method import Training
from hypertaxa.simulate import simulate

NAMES = ["hgae-hyperedges", "hgae-complete", "hgae-onehot"]
CPU = torch.device("cpu")
WHOLE = 10**9


@pytest.fixture(scope="module")
def cohort():
    """Hyperedges of one to five compounds, some of them hubs."""
    rng = np.random.default_rng(0)
    hyperedges = [[f"c{int(30 * x**2)}" for x in rng.random(rng.integers(1, 6))] for _ in range(40)]
    return Cohort.from_pairs(list("abcdefg"), hyperedges, *(rng.random((7, 40)) < 0.5).nonzero())


def random_weights(cohort, convolutions, hub_degree=5):
    """With biases, which would start at 0, and the hubs of a low bar."""
    start = initial_weights(convolutions, len(cohort.compounds), len(cohort.hyperedges), 6, 0)
    rng = np.random.default_rng(1)
    weights = {name: array + 0.3 * rng.standard_normal(array.shape, np.float32) for name, array in start.items()}
    return weights | {"is_hub": find_hubs(cohort, hub_degree)}


def rows_of(weights, batch):
    tensors = {name: torch.as_tensor(array) for name, array in weights.items() if name != "is_hub"}
    return tensors | {name: tensors[name][getattr(batch, name)] for name in TABLES}


def plain_loop(weights, cohort, rows):
    model = PlainAutoencoder(weights)
    loss = sum(model.loss(organism(cohort, row)) for row in rows) / len(rows)
    loss.backward()
    return loss.detach(), model.gradients()


CASES = [(0, [3]), (0, [1, 4]), (0, list(range(7))), (1, [0]), (1, [5]), (2, [2]), (2, [6])]


@pytest.mark.parametrize("hub_degree", [0, 5])
@pytest.mark.parametrize(("convolutions", "rows"), CASES)
def test_loss_and_gradients_equal_the_plain_loop(cohort, convolutions, rows, hub_degree, monkeypatch):
    monkeypatch.setattr(batches, "_ORGANISMS_AT_ONCE", 3)
    weights = random_weights(cohort, convolutions, hub_degree)
    batch = Batch(cohort, rows, weights["is_hub"], CPU)
    assert bool(len(batch.hubs)) == bool(hub_degree)
    loss, expected = plain_loop(weights, cohort, rows)
    own = rows_of(weights, batch)
    assert_close(loss_and_f1(own, batch, batch.patches(None, WHOLE))[0], loss)
    assert_close(gradients(own, batch, batch.patches(None, WHOLE)), rows_of(expected, batch), atol=1e-6, rtol=1e-4)


@pytest.mark.parametrize(("convolutions", "rows"), [(0, list(range(7))), (2, [2])])
def test_sampled_loss_and_gradients_are_unbiased(cohort, convolutions, rows, monkeypatch):
    monkeypatch.setattr(batches, "_PATCH_HYPEREDGES", 7)
    weights, rng = random_weights(cohort, convolutions), np.random.default_rng(0)
    batch = Batch(cohort, rows, weights["is_hub"], CPU)
    own = rows_of(weights, batch)

    def flat(loss, found):
        return np.concatenate([[loss], *(found[name].ravel() for name in own)])

    def draw():
        patches = list(batch.patches(rng, 1))
        return flat(loss_and_f1(own, batch, patches)[0], gradients(own, batch, patches))

    loss, expected = plain_loop(weights, cohort, rows)
    draws = np.array([draw() for _ in range(250)])
    errors = draws.std(0) / np.sqrt(len(draws))
    assert 1e-4 < errors[0] / loss < 0.01  # It is a sample, and one sharp enough to show a bias.
    assert (np.abs(draws.mean(0) - flat(loss, rows_of(expected, batch))) <= 4.5 * errors + 1e-6).all()


@pytest.mark.parametrize("hub_degree", [0, 5])
@pytest.mark.parametrize("convolutions", [0, 1, 2])
def test_f1_and_embedding_equal_the_plain_models(cohort, convolutions, hub_degree):
    weights = random_weights(cohort, convolutions, hub_degree)
    model, state = PlainAutoencoder(weights), weights | cohort.take(slice(0, 0)).to_arrays()
    for row, vector in enumerate(embed(cohort, NAMES[convolutions], state=state).to_numpy()):
        batch, plain = Batch(cohort, [row], weights["is_hub"], CPU), organism(cohort, row)
        f1 = loss_and_f1(rows_of(weights, batch), batch, batch.patches(None, WHOLE))[1]
        assert float(f1) == pytest.approx(model.f1(plain), abs=1e-6)
        assert_close(torch.tensor(vector), model.embedding(plain))


@pytest.mark.parametrize("hub_degree", [1, 5, 9, 1000])
def test_a_hub_is_in_more_hyperedges_of_one_organism_than_the_bar(cohort, hub_degree):
    degrees = [Counter(chain(*cohort.hyperedges_of(name))) for name in cohort.organisms]
    expected = [any(degree[compound] > hub_degree for degree in degrees) for compound in cohort.compounds]
    assert find_hubs(cohort, hub_degree).tolist() == expected


def test_no_organism_of_keggs_map_has_a_hub(shared_data):
    whole_map = read(shared_data / "kegg/kgml/ko01100_2024-09-11.xml.gz")
    assert not fit(whole_map, "hgae-complete", steps=1, dimensions=2)["is_hub"].any()


@pytest.mark.parametrize("name", NAMES[1:])
def test_strains_with_cofactors_are_learned_only_if_hubs_keep_their_vectors(name):
    rng = np.random.default_rng(0)
    cofactors = np.array(["proton", "water", "ATP", "NAD"])
    hyperedges = [[*map(str, rng.integers(70, size=2)), *cofactors[rng.random(4) < 0.4]] for _ in range(160)]
    strains = Cohort.from_pairs(list("abcdefghijklmnopqrst"), hyperedges, *(rng.random((20, 160)) < 0.8).nonzero())
    assert fit(strains, name, steps=300)["curve"][-1, 2] > 0.95
    assert fit(strains, name, steps=300, hub_degree=0)["curve"][-1, 2] < 0.9


@dataclass
class Recorded(Training):
    resume_from: dict | None = None
    checkpoints: list = field(default_factory=list)
    reports: list = field(default_factory=list)

    def load_checkpoint(self):
        return self.resume_from

    def save_checkpoint(self, arrays):
        self.checkpoints.append(arrays)

    def report(self, step, steps, loss, f1):
        self.reports.append([step, loss, f1])


@pytest.fixture(params=["whole", "sampled"])
def any_size(request, monkeypatch):
    """Small cohorts take the path of large ones too."""
    if request.param == "sampled":
        monkeypatch.setattr(trainer, "COHORT_CELLS", 1)
        monkeypatch.setattr(trainer, "ORGANISM_CELLS", 1)
        monkeypatch.setattr(trainer, "_SAMPLED_ORGANISMS", 5)
        monkeypatch.setattr(batches, "_PATCH_HYPEREDGES", 16)


@pytest.mark.parametrize("name", NAMES)
def test_a_resumed_fit_equals_an_unbroken_one_to_the_bit(cohort, name, any_size, tmp_path):
    representation = METHODS[name].representation
    parameters, unbroken = representation.parameters(steps=20, dimensions=8), Recorded(3, "cpu")
    expected = representation.fit(cohort, parameters, unbroken)
    assert unbroken.reports == expected["curve"].tolist()

    np.savez(tmp_path / "checkpoint.npz", allow_pickle=False, **unbroken.checkpoints[5])
    resumed = Recorded(3, "cpu", dict(np.load(tmp_path / "checkpoint.npz")))
    np.testing.assert_equal(representation.fit(cohort, parameters, resumed), expected)
    assert [report[0] for report in resumed.reports] == [14, 16, 18, 20]


@pytest.mark.parametrize("name", NAMES)
def test_the_seed_alone_decides_the_embedding(name):
    cohort, before = simulate(6, 0, hyperedges=1000), torch.get_num_threads()
    found = []
    for threads, seed in (1, 0), (3, 0), (1, 1):
        torch.set_num_threads(threads)
        found.append(embed(cohort, name, seed=seed, steps=2, device="cpu"))
        assert torch.get_num_threads() == threads
    torch.set_num_threads(before)
    assert found[0].equals(found[1])
    assert not found[0].equals(found[2])
    assert torch.tensor(1e-30) * 1e-10 > 0  # Denormals are back.


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, partial(torch.autocast, "cpu", torch.float16)])
def test_the_callers_mode_does_not_reach_a_fit(cohort, mode):
    expected = fit(cohort, "hgae-onehot", steps=2, device="cpu")
    with mode():
        np.testing.assert_equal(fit(cohort, "hgae-onehot", steps=2, device="cpu"), expected)
    assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == torch.float32


def test_a_caller_who_flushes_denormals_still_does_after_a_fit(cohort):
    can_flush = torch.set_flush_denormal(True)
    try:
        fit(cohort, "hgae-complete", steps=1, device="cpu")
        assert bool(torch.tensor(1e-30) * 1e-10 == 0) == can_flush
    finally:
        torch.set_flush_denormal(False)


@pytest.mark.parametrize("name", ["hgae-complete", "graph2vec", "edit"])
def test_every_method_refuses_an_unknown_device(cohort, name):
    with pytest.raises(InputError, match="no device 'gpu'"):
        fit(cohort, name, device="gpu")


def torch_settings():
    return torch.backends.mkldnn.matmul.fp32_precision, torch.backends.cuda.matmul.fp32_precision


@pytest.fixture
def users_precision():
    before = torch.backends.cuda.matmul.fp32_precision
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    yield
    torch.backends.cuda.matmul.fp32_precision = before


def test_fits_on_two_threads_keep_their_settings_and_give_back_the_users(cohort, users_precision):
    before = torch_settings()
    representation = METHODS["hgae-complete"].representation
    first_began = threading.Event()
    second_began = threading.Event()
    seen = set()

    class First(Training):
        def report(self, step, *_):
            first_began.set()
            if step == 0:
                second_began.wait(0.3)  # In vain, if they take turns.

    class Second(Training):
        def report(self, *_):
            second_began.set()
            first.result(10)
            seen.add(torch_settings())

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(representation.fit, cohort, representation.parameters(steps=2), First(0, "cpu"))
        assert first_began.wait(60)
        representation.fit(cohort, representation.parameters(steps=2), Second(0, "cpu"))
    assert seen == {("bf16", "tf32")}
    assert torch_settings() == before


def test_a_large_model_is_saved_less_often(monkeypatch):
    now = 0
    monkeypatch.setattr(checkpoints, "monotonic", lambda: now)
    training = Recorded()
    saver = checkpoints.Checkpoints(training)
    thirty_megabytes = {"compounds": torch.zeros(7_500_000)}
    for now in range(1, 8):
        saver.save_if_due(thirty_megabytes, [[now, 0, 0]])
    assert [saved["curve"][0, 0] for saved in training.checkpoints] == [3, 6]


needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("name", NAMES)
def test_the_default_schedule_reconstructs_fifty_organisms(name, device):
    cohort = simulate(50, 0, hyperedges=300)
    state = fit(cohort, name, device=device)
    model = PlainAutoencoder(state)
    assert state["curve"][0, 2] < 0.3
    assert np.mean([model.f1(organism(cohort, row)) for row in range(50)]) > 0.97


def test_sampled_steps_learn_too(monkeypatch):
    monkeypatch.setattr(trainer, "COHORT_CELLS", 1)
    monkeypatch.setattr(trainer, "_SAMPLED_ORGANISMS", 20)
    assert fit(simulate(50, 0, hyperedges=800), "hgae-hyperedges")["curve"][-1, 2] > 0.95


def test_the_real_cohort_is_reconstructed(shared_data):
    cohort = read(shared_data / "expected/cohort_60.tsv.gz")
    assert fit(cohort, "hgae-hyperedges")["curve"][-1, 2] > 0.98


@pytest.mark.parametrize("name", NAMES)
def test_new_organisms_embed_by_the_hyperedges_that_were_trained_on(cohort, name):
    trained_on = cohort.take([0, 1])
    state, held = fit(trained_on, name, steps=3, dimensions=8), cohort.hyperedges_of("a")
    unseen = [edge for edge in cohort.hyperedges if edge not in held + cohort.hyperedges_of("b")]
    new = Cohort.from_sets({"more": [*held, *unseen, ["a0", "c1"]], "part": held[:5], "stranger": [["x", "y"]]})
    known, vectors = embed(cohort, name, state=state), embed(new, name, state=state)
    assert unseen
    assert known.iloc[[4]].equals(embed(cohort.take([4]), name, state=state))
    assert (vectors.loc["more"] == known.loc["a"]).all()
    assert (vectors.loc["part"] != known.loc["a"]).any()
    assert not vectors.loc["stranger"].any()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("organisms", [{"a": [["x"]]}, {"a": [["x", "y"], ["z"]], "b": [["x", "y"], ["z"]]}])
def test_cohorts_with_nothing_to_tell_apart_train(name, organisms):
    vectors = embed(Cohort.from_sets(organisms), name, steps=12)
    assert np.isfinite(vectors).all(axis=None)
    assert len(vectors.drop_duplicates()) == 1


@pytest.mark.parametrize("convolutions", [0, 1, 2])
def test_a_step_keeps_every_tensor_on_its_device(cohort, convolutions, any_size):
    """The meta device computes nothing, but refuses to be mixed with the CPU, as CUDA does."""
    parameters, meta = METHODS[NAMES[convolutions]].representation.parameters(dimensions=4), torch.device("meta")
    optimiser, _ = trainer._start(cohort, parameters, Training(), meta)
    trainer.Trainer(cohort, parameters, 0, meta).train(optimiser, Round(0, 0, 1), range(1))
    assert {tensor.device for tensor in optimiser.weights().values()} == {meta}


@pytest.fixture
def untried_gpu():
    devices.gpu_fault.cache_clear()
    yield
    devices.gpu_fault.cache_clear()


def test_a_gpu_that_pytorch_has_no_kernels_for_is_passed_over_with_a_word(cohort, monkeypatch, caplog, untried_gpu):
    ones = torch.ones

    def failing_on_the_gpu(*shape, device=None, **options):
        if device == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available\nAnd more.")
        return ones(*shape, device=device, **options)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", failing_on_the_gpu)
    np.testing.assert_equal(*(fit(cohort, "hgae-complete", steps=2, device=device) for device in ("auto", "cpu")))
    assert "(CUDA error: no kernel image is available). With the device auto" in caplog.text
    with pytest.raises(InputError, match="no kernel image"):
        fit(cohort, "hgae-complete", device="cuda")

    devices.gpu_fault.cache_clear()
    monkeypatch.setattr(torch, "ones", lambda *shape, device: ones(*shape))
    assert devices.chosen_device("auto") == "cuda"


def test_training_goes_on_until_it_has_learned_and_resumes_in_any_round(cohort):
    representation = METHODS["hgae-hyperedges"].representation
    parameters = representation.parameters(dimensions=32, pace=0.1)
    unbroken = Recorded(0, "cpu")
    state = representation.fit(cohort, parameters, unbroken)
    f1_by_step = {step: f1 for step, _, f1 in state["curve"]}
    assert f1_by_step[20] < 0.95 <= state["curve"][-1, 2]
    for checkpoint in unbroken.checkpoints[8], unbroken.checkpoints[-1]:
        np.testing.assert_equal(representation.fit(cohort, parameters, Recorded(0, "cpu", checkpoint)), state)
    assert fit(cohort, "hgae-hyperedges", dimensions=32, steps=20)["curve"][-1, 0] == 20


def test_the_f1_that_ends_training_is_of_all_organisms_up_to_sixty_four():
    cohort = simulate(64, 0, hyperedges=200)
    state = fit(cohort, "hgae-complete", steps=40, dimensions=32, device="cpu")
    model = PlainAutoencoder(state)
    scores = [model.f1(organism(cohort, row)) for row in range(64)]
    assert np.std(scores) > 0.02  # So a sample would show.
    assert state["curve"][-1, 2] == pytest.approx(np.mean(scores), abs=0.002)


def test_training_ends_when_it_stalls_or_at_a_cap_that_follows_the_cohort():
    small, large = (allowed_rounds(HyperedgesParameters(), organisms, 256) for organisms in (300, 100_000))
    assert small[-1].stop == 31 * 20
    assert 16 <= large[-1].stop * 256 / 100_000 < 33
    assert is_finished(small[1], 0.68, 0.70)
    assert not is_finished(small[1], 0.68, 0.80)
    assert not is_finished(small[0], 0.01, 0.01)


@pytest.mark.parametrize(("device", "message"), [("cuda", "finds no GPU"), ("gpu", "Choose auto, cpu or cuda")])
def test_a_missing_device_is_refused(cohort, device, message, monkeypatch, untried_gpu):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match=message):
        fit(cohort, "hgae-complete", device=device)
