import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from sequences_effect import MODELS, auroc, people
from torch.nn.functional import conv1d, conv2d, gelu, pad

from dembench.baselines.sequences.inception_time import InceptionEnsemble, WideConvolutions
from dembench.baselines.sequences.times_net import TimesBlock
from dembench.baselines.sequences.transformers import InvertedNetwork, PatchNetwork
from dembench.baselines.training.devices import seeded
from dembench.baselines.training.examples import LabelledExamples
from dembench.baselines.training.loop import train_network
from dembench.baselines.training.plan import Plan
from dembench.benchmark.running.models import find_model
from dembench.core import InputError

QUICK = {"epochs": 6, "learning_rate": 0.005, "window_seconds": 3, "hop_seconds": 2, "batch_size": 16}
SMALL = {
    "inceptiontime": {"members": 2, "blocks": 1, "filters": 4},
    "tsmixer": {"hidden": 8},
    "patchtst": {"layers": 1, "hidden": 16},
    "itransformer": {"layers": 1, "width": 16, "hidden": 16},
    "timesnet": {"layers": 1, "width": 8, "kernels": 2, "periods": 2},
}
SIZES = {"layers": 2, "width": 8, "heads": 2, "hidden": 8, "dropout": 0}


@pytest.fixture(autouse=True)
def seeded_torch():
    with seeded(0, torch.device("cpu")):
        yield


@pytest.fixture(scope="module")
def cohorts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tracks")
    sizes = {2: (16, 6, 20), 0: (16, 6, 80)}
    return {
        effect: [people(folder, size, effect, seed, seconds=9) for seed, size in enumerate(sizes[effect])]
        for effect in sizes
    }


def fitted(name, cohort, **settings):
    model = find_model(name, QUICK | SMALL[name] | settings, 0).make()
    model.fit(*cohort[:2])
    return model


@pytest.mark.parametrize("name", MODELS)
def test_it_recovers_a_planted_effect_and_scores_a_person_alike_in_any_company(cohorts, name):
    model, test = fitted(name, cohorts[2]), cohorts[2][2]
    assert auroc(model, test) > 0.85
    alone = pickle.loads(pickle.dumps(model)).predict_proba(test.cases[3:4])
    assert alone[0] == pytest.approx(model.predict_proba(test.cases)[3], abs=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_it_stays_at_chance_with_no_effect(cohorts, name):
    assert auroc(fitted(name, cohorts[0]), cohorts[0][2]) == pytest.approx(0.5, abs=0.17)  # 2.6 errors


def test_no_window_spans_a_gap(cohorts):
    model, whole = fitted("tsmixer", cohorts[2], epochs=1), cohorts[2][2].cases[0]
    broken = replace(whole, id="broken", spans=[(0, 2.5), (2.9, 5.5), (6, 8.5)])
    halved = replace(whole, spans=[(0, 3.5), (4, 9)])
    probabilities = model.predict_proba([broken, halved])
    assert probabilities[0].tolist() == [0.5, 0.5]
    assert 0 < abs(probabilities[1, 0] - 0.5) < 0.5
    assert "No whole window of 3 s in broken." in model.describe()["notes"][0]


@pytest.mark.parametrize("settings", [{"width": 30}, {"epochs": 0}, {"device": "gpu"}, {"dropout": 1}])
def test_a_bad_setting_is_named(settings):
    with pytest.raises(InputError, match=f"Setting '{next(iter(settings))}'"):
        find_model("itransformer", settings, 0).make()


def test_an_inception_network_has_the_layers_of_its_paper():
    kernels, norm = 10 + 20 + 40, 2 * 128
    first, later = 32 * kernels + 32 + norm, 128 * 32 + 32 * 32 * kernels + 128 * 32 + norm
    shortcuts, head = 128 + 128 * 128 + 2 * norm, 129 * 2
    network = InceptionEnsemble(1, 2, members=1, blocks=2, filters=32)
    assert sum(map(torch.numel, network.parameters())) == first + 5 * later + shortcuts + head


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("steps", [8, 20, 44, 45, 90, 100])
def test_convolutions_by_fft_equal_torchs_own(steps):
    layer, series = WideConvolutions(3, 2), torch.randn(2, 3, steps)
    expected = torch.cat([conv1d(series, kernel, padding="same") for kernel in layer.kernels], dim=1)
    torch.testing.assert_close(layer(series), expected)


def test_an_ensembles_members_learn_as_they_would_alone_and_their_probabilities_are_averaged():
    def ensemble(members):
        return lambda: InceptionEnsemble(2, 2, members=members, blocks=1, filters=2)

    windows = torch.randn(8, 12, 2)
    data = LabelledExamples(windows.numpy().__getitem__, np.arange(8) % 2)
    plan = Plan(epochs=3, batch_size=8, learning_rate=0.01)
    alone, pair = (train_network(ensemble(members), data, None, plan).network for members in (1, 2))
    first, second = (member(windows.mT).softmax(dim=1) for member in pair.members)
    torch.testing.assert_close(alone(windows).exp(), first, atol=1e-3, rtol=0)
    torch.testing.assert_close(pair(windows).exp(), (first + second) / 2)


def test_patchtst_encodes_each_channel_alone_with_the_same_weights():
    network, windows = PatchNetwork(40, 3, 2, patch=16, stride=8, **SIZES).eval(), torch.randn(2, 40, 3)
    encoded = network.encode(windows)
    assert encoded.shape == (2, 3, (40 - 16) // 8 + 2, 8)
    torch.testing.assert_close(network.encode(windows[..., 2:])[:, 0], encoded[:, 2])


def test_itransformer_attends_across_channels_in_any_order():
    network, windows = InvertedNetwork(40, 3, 2, **SIZES).eval(), torch.randn(2, 40, 3)
    encoded = network.encode(windows)
    torch.testing.assert_close(network.encode(windows.flip(2)), encoded.flip(1))
    assert not torch.allclose(network.encode(windows[..., 2:])[:, 0], encoded[:, 2], atol=1e-2)


def test_a_times_block_equals_its_equations_worked_out_one_window_and_one_kernel_at_a_time():
    def inception(layer, picture):
        pairs = zip(layer.weights, layer.biases, strict=True)
        return torch.stack([conv2d(picture, *pair, padding="same") for pair in pairs]).mean(dim=0)

    block, series = TimesBlock(4, periods=3, kernels=4), torch.randn(6, 30, 4)
    torch.nn.init.normal_(block.first.biases)
    for window, found in zip(series, block(series), strict=True):
        amplitudes = np.abs(np.fft.fft(window.numpy(), axis=0)).mean(axis=1)
        strongest = sorted(range(1, 16), key=amplitudes.__getitem__)[-3:]
        expected = window.clone()
        for frequency, share in zip(strongest, torch.tensor(amplitudes[strongest]).softmax(0), strict=True):
            period = math.ceil(30 / frequency)
            picture = pad(window.T, (0, math.ceil(30 / period) * period - 30)).reshape(4, -1, period)
            convolved = inception(block.second, gelu(inception(block.first, picture)))
            expected += share * convolved.reshape(4, -1)[:, :30].T
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
