"""Peak memory in training at the paper's size: 804 activations of 30 s, with 8,378 features.

Every activation is stored and scaled. Training stops after 20 batches, drawn from all of them. It needs
9 GB of free disk.
"""

import resource
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from dembench.baselines.icare.model import IcareCnnLstm
from dembench.baselines.icare.segments import Store, cut, examples_of, learn_columns
from dembench.baselines.training.loop import train_network
from dembench.core import Stream

ACTIVATIONS, BATCHES = 804, 20
random = np.random.default_rng(0)


def noise(hertz, width, kind):
    times, values = np.arange(30 * hertz) / hertz, random.random((30 * hertz, width)).astype(kind)
    return Stream(values, times, times >= 0, tuple(map(str, range(width))))


streams = {"gaze": noise(30, 56, np.float32), "fc6": noise(30, 4096, np.float16)}
streams |= {"descriptors": noise(100, 130, np.float32), "fc7": noise(4, 4096, np.float16)}
with tempfile.TemporaryDirectory() as scratch:
    model, store, began = IcareCnnLstm(), Store(Path(scratch)), time.process_time()
    inputs = [cut(streams, 1, 0.25, store) for _ in range(ACTIVATIONS)]
    model.columns = learn_columns(inputs)
    examples = examples_of(inputs, model.columns, 1).labelled(np.arange(ACTIVATIONS) % 2)
    some = examples.take(np.sort(random.choice(len(examples), 16 * BATCHES, replace=False)))
    prepared = time.process_time() - began
    train_network(lambda: model._build(2), some, None, replace(model._plan(), epochs=1), device="cpu")
    stored = max(block.offset for block in inputs[-1].blocks.values())
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(f"{len(examples):,} segments, {stored / 1e9:.1f} GB on disk, ready in {prepared:.0f} CPU seconds.")
print(f"Peak memory: {peak / 1e9:.2f} GB")
