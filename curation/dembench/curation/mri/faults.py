"""Why `preprocess` leaves a scan out."""

from dembench.core.errors import InputError

CODES = {
    "scan_unreadable": "The scan's files are damaged, incomplete, or not one scan",
    "scan_unoriented": "The scan does not say which side is left",
    "scan_failed": "A preprocessing tool failed",
    "no_anatomy": "A functional scan with no usable T1",
    "doubtful_timing": "The repetition time is missing or doubtful",
    "few_volumes": "The functional scan is too short",
    "no_brain": "No brain of a plausible size was found",
    "brain_cut_off": "Part of the brain lies outside the scan",
    "poor_registration": "The scan does not fit its template or its T1",
    "head_motion": "The head moved too much",
}


class ScanFault(InputError):
    """One scan cannot be preprocessed. `code` is one of `CODES`."""

    def __init__(self, code: str, explanation: str) -> None:
        super().__init__(explanation)
        self.code = code
