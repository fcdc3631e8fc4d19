"""What came of running an entry's model. It is kept outside the entry, where no pull request may write."""

from dataclasses import asdict, dataclass
from pathlib import Path

from dembench.core.errors import InputError
from dembench.core.files import text_sha256, write_text
from dembench.core.predictions import Predictions
from dembench.core.stored import read_document, write_document
from dembench.leaderboards.board import Board, BoardTask
from dembench.leaderboards.entries.entry import Submission, content_digest
from dembench.leaderboards.entries.predicted import task_predictions

RUNS = "runs"
NOT_RUN = "Its model has not been run on this version of the task."


@dataclass(frozen=True)
class Record:
    key: str
    failure: str | None


@dataclass(frozen=True)
class Result:
    """The place of one model's result on one task."""

    task: BoardTask
    stem: Path
    key: str  # a result counts only for this model, these inputs and these limits

    @classmethod
    def of(cls, board: Board, task: BoardTask, folder: Path, submission: Submission) -> "Result":
        made_from = (
            content_digest(folder, task.name, submission),
            task.digest,
            task.inputs_digest,
            board.settings.sandbox,
        )
        return cls(task, board.private.path(RUNS, task.name, folder.name), text_sha256(repr(made_from)))

    def record(self) -> Record | None:
        try:
            found = read_document(self.stem.with_suffix(".json"), Record)
        except InputError:
            return None
        return found if found.key == self.key else None

    def predictions(self) -> tuple[Predictions | None, str]:
        """Or else why there are none."""
        record = self.record()
        if record is None or record.failure:
            return None, f"Its model failed. {record.failure}" if record else NOT_RUN
        return task_predictions(self.stem.with_suffix(".csv"), self.task)[0], NOT_RUN

    def keep(self, predictions: Predictions | None, failure: str | None) -> None:
        write_text(self.stem.with_suffix(".csv"), predictions.to_csv() if predictions else "")
        write_document(self.stem.with_suffix(".json"), asdict(Record(self.key, failure)))
