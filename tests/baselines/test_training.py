import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from dembench.baselines.training.examples import LabelledExamples, batches
from dembench.baselines.training.loop import predict_probabilities, train_network
from dembench.baselines.training.plan import Plan
from dembench.core.errors import InputError

PLAN = Plan(epochs=4, batch_size=16, learning_rate=0.02, rate_decay=0.7)


def made(count=64, effect=1.0, seed=0, labels=None):
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 2 if labels is None else labels
    values = (rng.normal(size=(len(labels), 2, 3, 3)) + effect * labels[:, None, None, None]).astype("f4")
    return LabelledExamples(values.__getitem__, labels)


def network():
    """With everything that has state: dropout, a batch norm, and weights that are not in C order."""
    layers = nn.Conv2d(2, 12, 2), nn.BatchNorm2d(12), nn.ReLU(), nn.Dropout(0.2), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(48, 2)).to(memory_format=torch.channels_last)


def linear():
    return nn.Sequential(nn.Flatten(), nn.Linear(18, 2))


def same_weights(a, b):
    return all(
        map(torch.equal, a.network.state_dict().values(), b.network.state_dict().values(), strict=True)
    )


def failing_after(examples, calls):
    left = iter(range(calls))

    def fetch(rows):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return examples.fetch(rows)

    return replace(examples, fetch=fetch)


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("adam", torch.optim.Adam),
        ("sgd", lambda *given, **named: torch.optim.SGD(*given, momentum=0.9, **named)),
    ],
)
def test_it_learns_what_a_plain_loop_learns(name, plain):
    data, start = made(labels=(np.arange(64) % 4 == 0).astype(int)), linear()
    plan = replace(PLAN, batch_size=64, optimiser=name, balanced=True)
    trained = train_network(lambda: copy.deepcopy(start), data, None, plan)

    optimiser = plain(start.parameters(), lr=0.02)
    schedule, losses = torch.optim.lr_scheduler.ExponentialLR(optimiser, 0.7), []
    criterion = nn.CrossEntropyLoss(torch.tensor([1.0, 3.0]))
    for _ in range(4):
        optimiser.zero_grad()
        loss = criterion(start(torch.tensor(data.fetch(np.arange(64)))), torch.tensor(data.labels))
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
    assert [epoch.train_loss for epoch in trained.history] == pytest.approx(losses, rel=1e-4)
    torch.testing.assert_close(trained.network.state_dict(), start.state_dict())
    assert trained.best_epoch == 4


def test_a_cpu_with_bfloat16_trains_a_large_network_in_it_and_predicts_in_float32(monkeypatch):
    def fitted(width, *, hardware=True, mixed=True):
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": hardware})
        kinds = {}

        def build():
            wide = nn.Sequential(nn.Flatten(), nn.Linear(18, width), nn.ReLU(), nn.Linear(width, width))
            wide.append(nn.Linear(width, 2))
            wide.register_forward_hook(lambda module, _, out: kinds.update({module.training: out.dtype}))
            return wide

        plan = replace(PLAN, epochs=2, batch_size=32, learning_rate=1e-4, mixed_precision=mixed)
        history = train_network(build, made(), made(seed=1), plan, device="cpu").history
        assert kinds[False] == torch.float32
        return kinds[True], [epoch.validation_loss for epoch in history]

    (kind, losses), plain = fitted(1000), fitted(1000, hardware=False)
    assert (kind, plain[0]) == (torch.bfloat16, torch.float32)
    assert losses == pytest.approx(plain[1], abs=0.002)
    assert losses[1] < losses[0] - 0.01
    assert fitted(1000, mixed=False) == plain
    assert fitted(100)[0] == torch.float32


def test_the_seed_decides_everything_and_the_callers_random_numbers_are_kept():
    before = torch.get_rng_state()
    first = train_network(network, made(), made(seed=1), PLAN)
    assert torch.equal(torch.get_rng_state(), before)
    torch.rand(3)
    assert same_weights(first, train_network(network, made(), made(seed=1), PLAN))
    assert not same_weights(first, train_network(network, made(), made(seed=1), replace(PLAN, seed=1)))


@pytest.mark.parametrize("choose_by", ["loss", "accuracy"])
def test_it_stops_early_and_keeps_the_best_epoch(choose_by):
    validation = made(effect=0.2, seed=1)
    plan = replace(PLAN, epochs=50, patience=3, rate_decay=1, choose_by=choose_by)
    trained = train_network(network, made(effect=0.2), validation, plan)
    assert len(trained.history) == trained.best_epoch + 3
    probabilities = predict_probabilities(trained.network, validation, plan)
    if choose_by == "loss":
        loss = -np.log(probabilities[np.arange(64), validation.labels]).mean()
        assert loss == pytest.approx(min(epoch.validation_loss for epoch in trained.history), rel=1e-5)
    else:
        accuracy = (probabilities.argmax(axis=1) == validation.labels).mean()
        assert accuracy == max(epoch.validation_accuracy for epoch in trained.history)


def test_it_stops_once_the_loss_only_creeps_but_never_without_validation():
    plan, data = replace(PLAN, epochs=40, patience=3, rate_decay=1, learning_rate=0.1), made(effect=8)
    trained = train_network(linear, data, data, plan)
    assert trained.best_epoch == len(trained.history) < 40
    assert len(train_network(linear, data, None, plan).history) == 40


@pytest.mark.parametrize("optimiser", ["adam", "sgd"])
@pytest.mark.parametrize("steps_done", [4, 10])  # at an epoch's end, and within one
def test_an_interrupted_run_resumes_exactly(tmp_path, optimiser, steps_done):
    plan, validation = replace(PLAN, optimiser=optimiser), made(seed=1)
    whole = train_network(network, made(), validation, plan)
    stopping = failing_after(made(), 1 + steps_done)  # one fetch names the checkpoint
    with pytest.raises(KeyboardInterrupt):
        train_network(network, stopping, validation, plan, workspace=tmp_path, checkpoint_seconds=0)
    rest = failing_after(made(), 1 + 16 - steps_done)
    resumed = train_network(network, rest, validation, plan, workspace=tmp_path)
    assert same_weights(whole, resumed)
    assert resumed.history == whole.history


def test_a_checkpoint_that_is_damaged_or_of_other_data_is_not_used(tmp_path):
    train_network(network, made(), None, PLAN, workspace=tmp_path, checkpoint_seconds=0)
    other = train_network(network, made(seed=2), None, PLAN, workspace=tmp_path)
    assert same_weights(other, train_network(network, made(seed=2), None, PLAN))
    (checkpoint,) = tmp_path.iterdir()
    checkpoint.write_bytes(checkpoint.read_bytes()[:-100])
    again = train_network(network, made(), None, PLAN, workspace=tmp_path)
    assert same_weights(again, train_network(network, made(), None, PLAN))


def test_a_network_can_take_several_inputs_of_any_type_from_a_memory_map(tmp_path):
    class Two(nn.Linear):
        def forward(self, noise, pixels):
            return super().forward(torch.cat([noise, pixels / 255 - 0.5], dim=1))

    labels = np.arange(40) % 2
    np.save(tmp_path / "pixels.npy", (255 * labels[:, None]).astype(np.uint8))
    pixels, noise = np.load(tmp_path / "pixels.npy", mmap_mode="r"), np.ones((40, 1), "f4")
    data = LabelledExamples(lambda rows: (noise[rows], pixels[rows]), labels)
    trained = train_network(lambda: Two(2, 2), data, data, replace(PLAN, learning_rate=0.5))
    assert (predict_probabilities(trained.network, data, PLAN).argmax(axis=1) == labels).all()


@pytest.mark.parametrize("count", [0, 1, 16, 17, 100])
def test_batches_hold_each_example_once_and_are_even(count):
    found = batches(np.random.default_rng(0).permutation(count), 16)
    assert sorted(row for batch in found for row in batch) == list(range(count))
    assert all(min(count, 8) <= len(batch) <= 16 and (np.diff(batch) > 0).all() for batch in found)


def test_a_loss_that_is_not_a_number_and_a_missing_gpu_are_explained():
    with pytest.raises(InputError, match="learning rate"):
        train_network(linear, made(effect=np.nan), None, PLAN)
    with pytest.raises(InputError, match="device=cpu"):
        train_network(linear, made(), None, PLAN, device="cuda:99")
