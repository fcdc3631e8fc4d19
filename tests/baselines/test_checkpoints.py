import torch

from dembench.baselines.training.checkpoints import State


def state(step=0):
    network = torch.nn.Linear(2, 2)
    return State(network, torch.optim.SGD(network.parameters()), torch.zeros(2), step)


def test_a_checkpoint_with_a_changed_bit_is_not_restored(tmp_path):
    state(step=7).save(path := tmp_path / "checkpoint")
    (restored := state()).restore(path)
    assert restored.step == 7
    whole = path.read_bytes()
    for at in whole.index(b": 7,") + 2, whole.index(b"network/weight"), len(whole) - 1:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        (restored := state()).restore(path)
        assert restored.step == 0
