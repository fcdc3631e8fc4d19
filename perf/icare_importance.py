"""Permutation importance against one full forward pass for each feature, on the same permuted inputs.

The network has the paper's sizes and random weights, which cost what trained ones do. The plain loop is
timed on a sample of the features and scaled up. It does not pay for scaling its inputs.
"""

import time

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from dembench.baselines.icare.importance import permutation_losses, permuted_batches
from dembench.baselines.icare.network import Branch, CnnLstm, Ranges
from dembench.baselines.training.examples import LabelledExamples

SIZES = (256, 3, 512), (64, 5, 64), (256, 3, 512)
STEPS = 30, 100, 4
SAMPLED = 6  # features of each branch


def plain_loss(network, batch, at, feature):
    inputs, column = batch.intact, batch.intact[at][..., feature].clone()
    inputs[at][..., feature] = batch.permuted[at][..., feature]
    contexts = [
        each.context(each.filtered(values)) for each, values in zip(network.branches, inputs, strict=True)
    ]
    inputs[at][..., feature] = column
    return cross_entropy(
        network.output(network.dense(torch.cat(contexts, 1)).relu()).double(), batch.labels
    ).item()


def measure(title, widths, segments):
    random = np.random.default_rng(0)
    branches = [
        Branch(Ranges(np.zeros(width), np.ones(width), np.zeros(width)), *size, 0.3)
        for width, size in zip(widths, SIZES, strict=False)
    ]
    network = CnnLstm(branches, 256, 0.3, 2).eval()
    values = [
        random.random((64, steps, width), np.float32) for width, steps in zip(widths, STEPS, strict=False)
    ]
    examples = LabelledExamples(
        lambda rows: tuple(each[rows] for each in values), random.integers(2, size=64)
    )
    few = examples.take(np.arange(segments))
    sample = [(at, feature) for at, width in enumerate(widths) for feature in random.choice(width, SAMPLED)]

    began = time.process_time()
    losses = permutation_losses(network, few, [[width] for width in widths], 0.1, 0)
    ours = (time.process_time() - began) / segments / sum(widths)
    with torch.inference_mode():
        (batch,) = permuted_batches(network, few, 0.1, 0)
        apart = max(
            abs(plain_loss(network, batch, at, each) - losses.features[at][each]) for at, each in sample
        )
        (batch,) = permuted_batches(network, examples, 0.1, 0)  # a large batch suits the plain loop best
        plain_loss(network, batch, 0, 0)
        began = time.process_time()
        for at, feature in sample:
            plain_loss(network, batch, at, feature)
        plain = (time.process_time() - began) / len(examples) / len(sample)
    print(
        f"{title}, {sum(widths):,} features: {1e3 * plain:.2f} ms against {1e3 * ours:.3f} ms for each "
        f"feature and segment, {plain / ours:.1f}x. The losses differ by at most {apart:.0e}."
    )


torch.set_num_threads(1)
torch.manual_seed(0)
measure("Without embeddings", (56, 130), 64)
measure("The paper's features", (4152, 130, 4096), 8)
