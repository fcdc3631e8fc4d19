from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from videos import write

from dembench.baselines.action_units import (
    INTENSITIES,
    MESH,
    OPENFACE,
    PRESENCES,
    action_units,
    estimate_presence,
    estimate_units,
    units_stream,
)
from dembench.core.model import Case
from dembench.core.stream import StreamFile
from dembench.curation import track
from dembench.curation.synthetic.behaviour import Habits, Motion
from dembench.curation.synthetic.drawing import Looks, Scene, draw_frame
from dembench.curation.tracking.track_file import track_streams


def column(units, name):
    return units.values[:, units.channels.index(name)]


def test_estimates_follow_a_drawn_face_and_ignore_its_pose(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    looks, scene = Looks.draw(random), Scene.draw(random, 320, 240)
    motion = Motion.draw(random, Habits(blink_rate=3), 4, 25)
    frames = [draw_frame(looks, scene, motion, frame) for frame in range(100)]
    track(write(tmp_path / "a.mp4", frames), tmp_path / "a.npz", jobs=1)
    case = Case("a", track_streams("a.npz"), tmp_path)
    units = action_units(case, MESH)
    drawn = {"AU45_r": -motion.eyes_open, "AU25_r": motion.mouth_open}
    for name, truth in drawn.items():
        assert np.corrcoef(column(units, name), truth)[0, 1] > 0.7, name

    landmarks, turn = case.stream("landmarks"), Rotation.from_rotvec([0.3, -0.4, 0.2]).as_matrix()
    turned = estimate_units(replace(landmarks, values=2 * landmarks.values @ turn + 40))
    assert np.allclose(turned.values, units.values, atol=1e-3)
    assert np.isnan(action_units(replace(case, spans=[(0, 2)]), MESH).values[50:]).all()
    assert action_units(case, OPENFACE) is None

    monkeypatch.setattr("dembench.baselines.action_units.estimate_units", lambda landmarks: units[:1])
    assert len(action_units(case, MESH)) == 100
    monkeypatch.setattr("dembench.baselines.action_units.TRACKER_VERSION", -1)
    assert len(action_units(case, MESH)) == 1


def test_one_kind_is_chosen_for_all_cases(tmp_path):
    both, mesh = (
        {name: StreamFile("") for name in names} for names in ([OPENFACE, "landmarks"], ["landmarks"])
    )
    cases = [Case("a", mesh, tmp_path), Case("b", both, tmp_path)]
    held = [case.streams for case in cases]
    assert [units_stream(held), units_stream(held[:1]), units_stream(held, "mesh")] == [
        OPENFACE,
        MESH,
        MESH,
    ]


def test_a_real_blink_is_openfaces_and_the_channels_have_its_names(shared, tmp_path):
    track(shared / "clips" / "opendbm_subj01.mp4", tmp_path / "a.npz", jobs=1)
    ours = estimate_units(track_streams("a.npz")["landmarks"].open(tmp_path))
    theirs, present = (
        StreamFile("opendbm_subj01.openface.csv", name, format="openface").open(
            shared / "features" / "openface"
        )
        for name in (OPENFACE, "action_unit_presence")
    )
    assert (theirs.channels, present.channels) == (INTENSITIES, PRESENCES)
    assert np.corrcoef(column(ours, "AU45_r"), column(theirs, "AU45_r"))[0, 1] > 0.9
    blinking = column(estimate_presence(ours), "AU45_c") == 1
    assert column(present, "AU45_c")[blinking].mean() == pytest.approx(1, abs=0.25)
