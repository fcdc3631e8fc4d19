"""Make the example board and its site anew, by running the baselines on synthetic cohorts.

The one argument is a folder for the cohorts and the runs. Those that it holds already are used again.
"""

import shutil
import sys
from pathlib import Path

from dembench.benchmark import run
from dembench.curation import curate, import_cohort, synth_adni, synth_clips, synth_icare, synth_prompt
from dembench.leaderboards import build_site, init_board, run_models, submit

HERE = Path(__file__).parent
HEADS = ("rf", "gbdt", "ada", "lr", "svm", "et", "linear")
SMALL_VIT = {"image_size": 32, "patch_size": 16, "depth": 1, "heads": 2, "head_width": 8, "width": 32}
SMALL_VIT |= {"hidden": 64}
FEW_SLICES = {"slice_step": 14, "epochs": 10, "batch_size": 16}
# By the board's task: each model's settings.
MODELS = {
    "clips": {
        **{f"microdynamics-{head}": {} for head in HEADS},
        "inceptiontime": {"epochs": 20, "members": 1, "filters": 8},
        "tsmixer": {"epochs": 20},
        "patchtst": {"epochs": 20, "layers": 1},
        "itransformer": {"epochs": 20, "layers": 1},
        "timesnet": {"epochs": 20, "layers": 1, "width": 8, "kernels": 2},
    },
    "prompt": {"au-svm": {}, "hog-lstm": {"hidden": 16, "epochs": 10}, "mesh-lstm": {"epochs": 100}},
    "icare": {"icare-cnn-lstm": {"epochs": 3}},
    "adni": {
        **dict.fromkeys(("ovitad", "deepvit", "cait"), SMALL_VIT | FEW_SLICES | {"learning_rate": 0.002}),
        "resnet50": FEW_SLICES | {"image_size": 36, "channels": 2, "epochs": 3},
    },
}


def make_release(name: str, data: Path, out: Path) -> None:
    split = {"split.test": 0.4}
    if name == "clips":
        curate(synth_clips(data, subjects=50, seconds=8), out, settings=split | {"gate.min_seconds": 6})
    elif name == "prompt":
        import_cohort(name, synth_prompt(data, subjects=40, settings={"seconds": 2}), out, settings=split)
    elif name == "icare":
        import_cohort(name, synth_icare(data, subjects=12), out, settings={"folds": 4})
    else:
        import_cohort(name, synth_adni(data, subjects=45), out, settings=split | {"split.repeats": 1})


def fill(work: Path) -> None:
    board, site = work / "board", work / "site"
    shutil.rmtree(board, ignore_errors=True)
    for task, models in MODELS.items():
        if not (work / task / "release.json").exists():
            make_release(task, work / f"{task}-data", work / task)
        init_board(
            board, work / task, name=task, title="Baselines on synthetic cohorts", settings={"quota": 20}
        )
        for model, settings in models.items():
            print(task, model, flush=True)
            if not (work / "runs" / model / "run.json").exists():
                run(work / task, model, work / "runs" / model, settings=settings)
            changed = ", ".join(f"{key}={value}" for key, value in settings.items())
            submit(
                board,
                work / "runs" / model,
                model,
                task=task,
                team="dembench",
                description=f"Cut down to run quickly: {changed}." if changed else "Default settings.",
                training_data=f"The training split of the synthetic cohort `{task}`.",
            )
    submit(
        board,
        HERE / "head_motion.py",
        "head motion",
        task="clips",
        team="dembench",
        description="The stiller the head, the higher the score.",
        training_data="None.",
        command="python head_motion.py",
        streams=["pose"],
    )
    run_models(board)
    if problems := build_site(board, site).problems:
        sys.exit("\n".join(problems))
    for folder in (board, site):
        shutil.rmtree(HERE / folder.name, ignore_errors=True)
        shutil.copytree(folder, HERE / folder.name, ignore=shutil.ignore_patterns("private", ".dembench"))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    fill(Path(sys.argv[1]))
