"""The job for each kind of scan. Workers import the pipelines, so that a rerun with no work imports none."""

from functools import partial
from pathlib import Path

from dembench.core.cache import file_stamp
from dembench.core.model import Case
from dembench.curation.mri.finished import take_finished
from dembench.curation.mri.places import anatomy_file, scan_name
from dembench.curation.mri.products import Product
from dembench.curation.mri.scans import Job
from dembench.curation.mri.settings import PreprocessSettings
from dembench.curation.mri.template import Template
from dembench.curation.mri.timing import sidecar_files


def finished_job(case: Case, *, series: bool, checked: bool) -> Job:
    name = scan_name(case, ("finished", series, checked))
    return Job(case, name, partial(take_finished, case, series=series, checked=checked))


def structural_job(case: Case, template: Template, settings: PreprocessSettings) -> Job:
    name = scan_name(case, ("structural", template.file and template.file.stem, settings.structural))
    return Job(case, name, partial(_structural, case, template.file, settings))


def functional_job(case: Case, t1: Case, settings: PreprocessSettings) -> Job:
    sidecars = [file_stamp(file) for file in sidecar_files(case.path("volume"))]
    name = scan_name(
        case, ("functional", anatomy_file(t1).stem, sidecars, settings.functional, settings.timing)
    )
    return Job(case, name, partial(_functional, case, t1, settings))


def _structural(case: Case, template: Path | None, settings: PreprocessSettings) -> Product:
    from dembench.curation.mri.structural import structural

    return structural(case, template, settings.structural)


def _functional(case: Case, t1: Case, settings: PreprocessSettings) -> Product:
    from dembench.curation.mri.functional import functional

    return functional(case, t1, settings.functional, settings.timing)
