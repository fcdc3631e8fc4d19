"""The six networks: their sizes, and that each shortcut gives what the long way does."""

import numpy as np
import pytest
import torch
from ovitad_plain import PlainVit
from torch.nn import functional

from dembench.baselines.ovitad import attention, blocks
from dembench.baselines.ovitad.models import Ovitad, ResNet50
from dembench.baselines.ovitad.networks import layer_parameters
from dembench.baselines.ovitad.slice_model import Resize
from dembench.benchmark.running.models import find_model
from dembench.core.errors import InputError

TINY = {"image_size": 12, "patch_size": 4, "depth": 3, "heads": 4, "head_width": 6, "width": 20, "hidden": 28}
SHAPE = blocks.Shape(**TINY, dropout=0)


@pytest.fixture(autouse=True)
def _seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


@pytest.mark.parametrize(
    ("name", "modality", "in_the_paper", "in_all"),
    [
        ("ovitad", "fMRI", 38_406_147, 38_424_579),
        ("ovitad", "T1", 38_406_147, 38_473_731),
        ("vit-224-8", "fMRI", 40_949_763, 41_001_987),
        ("vit", "fMRI", 53_532_675, 53_584_899),
        ("deepvit", "fMRI", 53_532_867, 53_586_627),
        ("cait", "fMRI", 120_707_075, 120_794_115),
        # The usual 25,557,032, with three classes in place of a thousand.
        ("resnet50", "T1", 25_557_032 - 997 * 2049, 25_557_032 - 997 * 2049),
    ],
)
def test_the_defaults_have_the_parameter_counts_of_table_4(name, modality, in_the_paper, in_all):
    with torch.device("meta"):
        network = find_model(name, None, 0).make().build(modality, 3)
    assert layer_parameters(network) == in_the_paper
    assert sum(each.numel() for each in network.parameters()) == in_all


def twins():
    """OViTAD, and the plain three-channel ViT with the same weights."""
    ours, plain = Ovitad(**TINY, dropout=0).build("T1", 3)[1].double(), PlainVit(**TINY, dropout=0).double()
    plain.load_state_dict(as_plain(ours.state_dict()))
    return ours, plain


def as_plain(tensors):
    named = {name.replace("attention.", ""): each for name, each in tensors.items()}
    for at in range(TINY["depth"]):
        parts = [named.pop(f"blocks.{at}.{part}.weight") for part in ("query", "key", "value")]
        named[f"blocks.{at}.qkv.weight"] = torch.cat(parts)
    return named


def test_ovitad_has_the_logits_and_gradients_of_a_plain_vit_on_three_channels():
    (ours, plain), slices, labels = twins(), torch.rand(5, 12, 12).double(), torch.tensor([0, 1, 2, 0, 1])
    logits = ours(slices), plain(slices[:, None].repeat(1, 3, 1, 1))
    torch.testing.assert_close(*logits)
    for each in logits:
        functional.cross_entropy(each, labels).backward()
    found, expected = ({name: each.grad for name, each in at.named_parameters()} for at in (ours, plain))
    torch.testing.assert_close(as_plain(found), expected)


def test_attention_maps_are_the_weights_that_a_plain_vit_uses():
    (ours, plain), slices = twins(), torch.rand(2, 12, 12).double()
    plain(slices[:, None].repeat(1, 3, 1, 1))
    weights = attention.attention_weights(ours, slices)
    torch.testing.assert_close(weights, torch.stack([block.weights for block in plain.blocks], dim=1))
    # Token 6 is the patch in the second row and third column.
    assert attention.on_patches(weights)[0, 2, 1, 1, 2] == weights[0, 2, 1, 0, 6]


def test_rollout_follows_attention_from_the_last_layer_back_to_the_patches():
    first, second = torch.eye(5)[[0, 4, 2, 3, 4]], torch.eye(5)[[1, 1, 2, 3, 4]]
    carried = attention.rollout(torch.stack([first, second])[None, :, None])
    assert carried[0, 0].tolist() == [0.5, 0.25, 0, 0, 0.25]


def test_the_global_map_is_equation_2_and_so_the_slice_or_its_negative():
    network, slices = twins()[0], torch.rand(4, 12, 12).double()
    for picture, vector, found in zip(
        slices, network.features(slices), attention.global_attention(network, slices), strict=True
    ):
        summed = sum(picture * element for element in vector)
        torch.testing.assert_close(found, (summed - summed.min()) * 255 / (summed.max() - summed.min()))
        assert abs(np.corrcoef(found.ravel(), picture.ravel())[0, 1]) == pytest.approx(1)


@pytest.mark.parametrize("kind", [blocks.FusedAttention, blocks.ReAttention, blocks.TalkingHeads])
def test_every_kind_of_attention_follows_its_formula_for_all_tokens_and_for_one(kind):
    layer, tokens = kind(SHAPE).double(), torch.randn(3, 10, 20).double()
    q, k, v = (part(tokens).reshape(3, 10, 4, 6) for part in (layer.query, layer.key, layer.value))
    scores = torch.einsum("bihd,bjhd->bhij", q, k) / 6**0.5
    if kind is blocks.TalkingHeads:
        weights = torch.einsum("bhij,hg->bgij", scores, layer.before).softmax(-1)
        weights = torch.einsum("bhij,hg->bgij", weights, layer.after)
    elif kind is blocks.ReAttention:
        weights = layer.norm(torch.einsum("bhij,hg->bijg", scores.softmax(-1), layer.mixing))
        weights = weights.permute(0, 3, 1, 2)
    else:
        weights = scores.softmax(-1)
    expected = layer.out(torch.einsum("bhij,bjhd->bihd", weights, v).flatten(2))
    torch.testing.assert_close(layer(tokens, tokens), expected)
    torch.testing.assert_close(layer(tokens[:, :1], tokens), expected[:, :1])


def test_resnet_gives_what_three_identical_channels_would():
    network, slices = ResNet50(channels=2).build("T1", 3)[1].double().eval(), torch.rand(2, 64, 64).double()
    maps = network.layers(network.stem(slices[:, None].repeat(1, 3, 1, 1)))
    assert maps.shape == (2, 64, 2, 2)
    torch.testing.assert_close(network(slices), network.head(maps.mean((2, 3))))


@pytest.mark.parametrize("name", ["ovitad", "deepvit", "cait"])
def test_the_transformers_train_in_the_mixed_precision_of_a_gpu(name):
    network = find_model(name, TINY | {"dropout": 0}, 0).make().build("T1", 3)
    pixels = torch.randint(256, (4, 109, 91), dtype=torch.uint8)
    with torch.autocast("cpu", torch.bfloat16):
        logits = network(pixels)
    logits.sum().backward()
    torch.testing.assert_close(logits.float(), network(pixels), atol=0.1, rtol=0)
    assert all(each.grad.isfinite().all() for each in network.parameters())


def test_dropout_drops_its_share_independently_and_keeps_the_mean():
    dropout, ones = blocks.Dropout(0.1), torch.ones(1001, 399)
    kept = dropout(ones)
    assert kept.unique().tolist() == pytest.approx([0, 1 / 0.9], abs=1e-4)
    lanes = (kept == 0).ravel()[:-3].reshape(-1, 4).numpy()  # the four that share a draw
    assert lanes.mean(axis=0) == pytest.approx([0.1] * 4, abs=0.004)
    assert np.corrcoef(lanes.T) == pytest.approx(np.eye(4), abs=0.015)
    assert not torch.equal(dropout(ones), kept)
    assert torch.equal(dropout.eval()(ones), ones)


@pytest.mark.parametrize("size", [28, 112])
def test_resizing_is_pillows_bilinear(size):
    image = pytest.importorskip("PIL.Image")
    pixels = np.random.default_rng(0).integers(256, size=(109, 91), dtype=np.uint8)
    expected = image.fromarray(pixels / np.float32(255)).resize((size, size), image.Resampling.BILINEAR)
    assert Resize(size)(torch.tensor(pixels)[None])[0].numpy() == pytest.approx(np.array(expected), abs=1e-4)


def test_patches_must_tile_the_image():
    with pytest.raises(InputError, match="'patch_size' cannot be 16: it must divide the image_size, 56"):
        Ovitad(patch_size=16)
