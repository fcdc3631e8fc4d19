"""What came of running an entry's model. It is kept outside the entry, where no pull request may write."""

from dataclasses import asdict, dataclass
from pathlib import Path

from dembench.core.committing import commit
from dembench.core.files import sha256, text_sha256
from dembench.core.predictions import Predictions
from dembench.core.stored import note_text, read_note
from dembench.leaderboards.board import Board, BoardTask
from dembench.leaderboards.entries.entry import Submission, content_digest
from dembench.leaderboards.entries.predicted import task_predictions

RUNS = "runs"
NOT_RUN = "Its model has not been run on this version of the task."


@dataclass(frozen=True)
class Record:
    key: str
    failure: str | None
    table: str = ""  # the SHA-256 of its predictions


@dataclass(frozen=True)
class Result:
    """The place of one model's result on one task."""

    board: Path
    task: BoardTask
    stem: Path
    key: str  # a result counts only for this model, these inputs and these limits

    @classmethod
    def of(cls, board: Board, task: BoardTask, folder: Path, submission: Submission) -> Result:
        made_from = (
            content_digest(folder, task.name, submission),
            task.digest,
            task.inputs_digest,
            board.settings.sandbox,
        )
        stem = board.private.path(RUNS, task.name, folder.name)
        return cls(board.root, task, stem, text_sha256(repr(made_from)))

    def record(self) -> Record | None:
        """None also where it or its table is damaged, so that the model is run again."""
        found, table = read_note(self.stem.with_suffix(".json"), Record), self.stem.with_suffix(".csv")
        if found is None or found.key != self.key:
            return None
        return found if found.failure or (table.is_file() and found.table in ("", sha256(table))) else None

    def predictions(self) -> tuple[Predictions | None, str]:
        """Or else why there are none."""
        record = self.record()
        if record is None or record.failure:
            return None, f"Its model failed. {record.failure}" if record else NOT_RUN
        return task_predictions(self.stem.with_suffix(".csv"), self.task)[0], NOT_RUN

    def keep(self, predictions: Predictions | None, failure: str | None) -> None:
        table, name = (
            predictions.to_csv() if predictions else "",
            self.stem.relative_to(self.board).as_posix(),
        )
        record = note_text(asdict(Record(self.key, failure, text_sha256(table))))
        commit(self.board, {f"{name}.csv": table, f"{name}.json": record})
