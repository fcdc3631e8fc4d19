"""What a report and a comparison share: being saved, and being shown in a notebook."""

import html
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

from dembench.benchmark.reporting.tables import Table, latex, markdown
from dembench.core.committing import commit
from dembench.core.files import PathLike, to_json
from dembench.core.folders import output_folder
from dembench.core.pages import SYNTHETIC


class Document(ABC):
    kind: ClassVar[str]  # names its files

    @property
    @abstractmethod
    def synthetic(self) -> bool: ...

    @property
    @abstractmethod
    def summary(self) -> list[str]:
        """The result in plain sentences."""

    @property
    @abstractmethod
    def method(self) -> str:
        """A paragraph for a paper."""

    @abstractmethod
    def tables(self) -> list[Table]: ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    @abstractmethod
    def to_html(self, title: str | None = None) -> str: ...

    def to_markdown(self) -> str:
        return markdown([*[SYNTHETIC] * self.synthetic, " ".join(self.summary), self.method], self.tables())

    def to_latex(self) -> str:
        return latex(self.tables(), self.synthetic)

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles and the notebook's leave each other alone.
        page = html.escape(self.to_html())
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:40rem;border:0"></iframe>'

    @classmethod
    def file_names(cls) -> list[str]:
        return [f"{cls.kind}.{ending}" for ending in ("json", "html", "md", "tex")]

    def save(self, folder: PathLike) -> Path:
        """Write it as JSON, a page, Markdown and LaTeX, and return the page's path."""
        with output_folder(Path(folder), self.kind, self.file_names()):
            return self.write(Path(folder))

    def write(self, folder: Path, title: str | None = None) -> Path:
        """As `save`, for a caller who holds the folder."""
        commit(folder, self.files(title))
        return folder / f"{self.kind}.html"

    def files(self, title: str | None = None) -> dict[str, str | bytes]:
        """By name, with the JSON document last."""
        texts = to_json(self.to_dict()), self.to_html(title), self.to_markdown(), self.to_latex()
        return dict(reversed(list(zip(self.file_names(), texts, strict=True))))
