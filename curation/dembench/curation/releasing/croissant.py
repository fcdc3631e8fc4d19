"""The release's description in Croissant 1.0, the format that dataset search engines read."""

import hashlib
from collections.abc import Sequence
from urllib.parse import quote

from dembench.core.files import to_json
from dembench.core.release import Manifest
from dembench.curation.releasing.split_tables import NUMBERS, SplitTable

CROISSANT = "croissant.json"

_TERMS = (
    *("citeAs", "column", "extract", "field", "fileProperty", "fileObject", "fileSet", "format", "includes"),
    *("isLiveDataset", "jsonPath", "key", "md5", "parentField", "path", "recordSet", "references", "regex"),
    *(
        "repeated",
        "replace",
        "samplingRate",
        "separator",
        "source",
        "subField",
        "transform",
        "equivalentProperty",
    ),
)
# The context is written out, so that reading the file needs no network.
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: f"cr:{term}" for term in _TERMS},
}


def croissant(manifest: Manifest, tables: Sequence[SplitTable]) -> str:
    kind = "synthetic benchmark of drawn faces" if manifest.synthetic else "talking-head video benchmark"
    if manifest.origin:
        kind = f"{'synthetic ' * manifest.synthetic}cohort in the {manifest.origin.layout} layout"
    document = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": manifest.name,
        "description": f"A {kind}, split by person. For research, not diagnosis.",
        "license": manifest.settings.get("licence") or "unknown",
        "citeAs": manifest.settings.get("citation"),
        "distribution": [
            {
                "@type": "cr:FileObject",
                "@id": table.path,
                "name": table.path,
                "contentUrl": table.path,
                "encodingFormat": "application/x-parquet",
                "sha256": hashlib.sha256(table.content).hexdigest(),
            }
            for table in tables
        ],
        "recordSet": [
            {
                "@type": "cr:RecordSet",
                "@id": table.role,
                "name": table.role,
                "field": [_field(table, column) for column in table.columns],
            }
            for table in tables
        ],
    }
    return to_json({key: value for key, value in document.items() if value})


def _field(table: SplitTable, column: str) -> dict[str, object]:
    return {
        "@type": "cr:Field",
        "@id": f"{table.role}/{quote(column, safe='')}",
        "name": column,
        "dataType": "sc:Float" if column in NUMBERS else "sc:Text",
        "source": {"fileObject": {"@id": table.path}, "extract": {"column": column}},
    }
