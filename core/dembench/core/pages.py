"""Offline HTML pages and Markdown documents, in which users' text stays text."""

import base64
import hashlib
import re
from functools import cache

import jinja2

SYNTHETIC = "Synthetic data: these results say nothing about real people."


def render(package: str, template: str, **values: object) -> str:
    """Fill a file from `package`'s templates folder. Pages extend this package's `page.html`."""
    return _environment(package).get_template(template).render(**values)


@cache
def _environment(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader("dembench.core")]),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["text"] = markdown_text

    def script_hash(template: str) -> str:
        """What lets this one script, and no other, run on a page."""
        digest = hashlib.sha256(environment.get_template(template).render().encode()).digest()
        return f"sha256-{base64.b64encode(digest).decode()}"

    environment.globals["script_hash"] = script_hash
    return environment


def markdown_text(value: object) -> str:
    return re.sub(r"([\\`*_\[\]<>|&#!~$@:])", r"\\\1", " ".join(str(value).split()))
