"""OViTAD's training throughput at full size, against a plain eager float32 loop over PNG files.

It uses a GPU if there is one. Name `T1` or `fMRI` to run only that.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from ovitad_plain import PlainVit, PngFiles, write_pngs
from ovitad_slices import through_store, write_scans

from dembench.baselines.ovitad.models import Ovitad
from dembench.baselines.training.devices import find_device
from dembench.baselines.training.examples import LabelledExamples
from dembench.baselines.training.loop import train_network

DEVICE = find_device("auto")
BATCH, SIZES = 64, {"fMRI": 56, "T1": 112}
STEPS = {"fMRI": 100, "T1": 100} if DEVICE.type == "cuda" else {"fMRI": 6, "T1": 3}


class Clock:
    """Notes the times as each forward pass begins, so both loops are timed from step to step."""

    def __init__(self):
        self.times = []

    def watching(self, network):
        network.register_forward_pre_hook(self.note)
        return network

    def note(self, *_):
        if DEVICE.type == "cuda":
            torch.cuda.synchronize()
        self.times.append((time.perf_counter(), time.process_time()))

    def slices_a_second(self):
        """By the clock and by CPU time. The first step, which sets up the optimiser, is left out."""
        return BATCH / np.diff(self.times, axis=0)[1:].mean(axis=0)


def plain(files, modality, clock):
    network = clock.watching(PlainVit(SIZES[modality]).to(DEVICE))
    optimiser = torch.optim.Adam(network.parameters(), lr=3e-5)
    examples = PngFiles(files, np.arange(len(files)) % 3, SIZES[modality])
    for images, labels in torch.utils.data.DataLoader(examples, BATCH, shuffle=True):
        loss = torch.nn.functional.cross_entropy(network(images.to(DEVICE)), labels.to(DEVICE))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


def ours(fetch, count, modality, clock):
    model, examples = Ovitad(epochs=1), LabelledExamples(fetch, np.arange(count) % 3)
    train_network(lambda: clock.watching(model.build(modality, 3)), examples, None, model._plan())


def main():
    print(f"On {DEVICE.type}, with {torch.get_num_threads()} threads. Slices a second:")
    for modality in sys.argv[1:] or SIZES:
        count, theirs, mine = BATCH * (STEPS[modality] + 1), Clock(), Clock()
        with tempfile.TemporaryDirectory() as folder:
            scans = write_scans(Path(folder), modality, 1 + count // (4000 if modality == "fMRI" else 65))
            files = [file for scan in scans for file in write_pngs(scan, Path(folder))]
            plain(files[:count], modality, theirs)
            ours(through_store(scans, folder)[1], count, modality, mine)
        for at, kind in enumerate(("by the clock", "by CPU time")):
            slow, fast = theirs.slices_a_second()[at], mine.slices_a_second()[at]
            print(f"  {modality:<5}{kind:<13} plain {slow:7.1f}   dembench {fast:7.1f}   {fast / slow:.2f}x")


if __name__ == "__main__":
    main()
