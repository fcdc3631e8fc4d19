"""What a run keeps of each fold: its model for later use, and its predictions for resuming."""

import pickle
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from dembench.benchmark.running.folds import Fitted
from dembench.benchmark.running.models import search_working_folder
from dembench.core.cache import file_stamp
from dembench.core.committing import Changes, commit, finish_commit
from dembench.core.errors import InputError
from dembench.core.extras import needing_extras
from dembench.core.files import PathLike, atomic_writer, sha256, text_sha256
from dembench.core.folders import WORK_FOLDER
from dembench.core.model import Model
from dembench.core.predictions import Predictions
from dembench.core.stored import plain_json, read_document, read_note, write_note

MODELS, PROVENANCE, VALIDATION = "models", "run.json", "validation.csv"


@dataclass(frozen=True)
class Finished:
    ids: list[str]
    scores: list[list[float]]
    decided: list[int] | None
    validation: str | None  # as CSV
    description: dict[str, Any]
    model_checksum: str | None  # None if it could not be saved

    def predictions(self, classes: tuple[str, ...]) -> Predictions:
        return Predictions(
            self.ids,
            classes,
            np.array(self.scores),
            True,
            None if self.decided is None else np.array(self.decided),
        )


def resume_key(inputs: object, settings: dict[str, Any]) -> str:
    """Changes with these, and with each file that a setting names, such as a network's weights."""
    return text_sha256(repr((inputs, plain_json(settings), list(_stamps(settings)))))


def _stamps(setting: object) -> Iterator[tuple[int, int]]:
    if isinstance(setting, dict | list | tuple):
        for each in setting.values() if isinstance(setting, dict) else setting:
            yield from _stamps(each)
    elif isinstance(setting, str | Path):
        with suppress(OSError, ValueError, RuntimeError):  # most text is no path
            if (path := Path(setting).expanduser()).is_file():
                yield file_stamp(path)


class Progress:
    """The finished folds of a run that has not ended. Those of any other run are dropped."""

    def __init__(self, run: Path, key: str) -> None:
        self._run, self._folder = run, run / WORK_FOLDER / f"folds-{key[:24]}"
        for other in set(self._folder.parent.glob("folds-*")) - {self._folder}:
            shutil.rmtree(other)

    def workspace(self, fold: int) -> Path:
        """For the model's own checkpoints. It does not exist until the model writes there."""
        return self._folder.absolute() / f"workspace-{fold}"

    def model_file(self, fold: int) -> Path:
        return self._folder / _file(fold)

    def finished(self, fold: int) -> Finished | None:
        done = read_note(self._folder / f"{fold}.json", Finished)
        whole = done and done.model_checksum in (None, *map(sha256, self._folder.glob(_file(fold))))
        return done if whole else None

    def finish(self, fold: int, fitted: Fitted) -> Finished:
        description, checksum = plain_json(fitted.description), None
        try:
            with atomic_writer(self.model_file(fold)) as file:
                cloudpickle.dump(fitted.model, file)
            checksum = sha256(self.model_file(fold))
        except OSError:
            raise
        except Exception as error:  # whatever the model holds may refuse, in its own way
            description["notes"] = [
                *description.get("notes", ()),
                f"The fitted model could not be saved: {error}.",
            ]
        test, tuning = fitted.test, fitted.validation
        decided = None if test.decided is None else test.decided.tolist()
        done = Finished(
            list(test.ids),
            test.scores.tolist(),
            decided,
            tuning.to_csv() if tuning else None,
            description,
            checksum,
        )
        write_note(self._folder / f"{fold}.json", asdict(done))
        shutil.rmtree(self.workspace(fold), ignore_errors=True)
        return done

    def publish(self, folds: Sequence[Finished], files: Changes) -> None:
        """Replace the last run's models with these, and make the other changes, as one step."""
        old = {f"{MODELS}/{path.name}": None for path in (self._run / MODELS).glob("fold-*.pkl")}
        new = {
            f"{MODELS}/{_file(at)}": self.model_file(at)
            for at, done in enumerate(folds)
            if done.model_checksum
        }
        commit(self._run, {**old, **new, **files})
        shutil.rmtree(self._folder)


@dataclass(frozen=True)
class Saved:
    """What is read back from a run's record."""

    task: dict[str, Any]
    models: tuple[str | None, ...] = ()


def load_model(run: PathLike, fold: int = 0) -> Model:
    """The model that a run fitted on one fold. It is a pickle, so load only runs that you trust."""
    finish_commit(Path(run))
    checksums, path = read_document(Path(run) / PROVENANCE, Saved).models, Path(run) / MODELS / _file(fold)
    if not 0 <= fold < len(checksums) or not path.is_file() or sha256(path) != checksums[fold]:
        raise InputError(f"{path} is missing, or is not the model of that run. Run the model again.")
    search_working_folder()
    try:
        with needing_extras(str(path)):
            model: Model = pickle.loads(path.read_bytes())
    except (ImportError, AttributeError) as error:
        raise InputError(f"{path} needs the model's code: {error}. Load it where you ran it.") from None
    return model


def _file(fold: int) -> str:
    return f"fold-{fold}.pkl"
