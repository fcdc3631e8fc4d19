"""The Hugging Face Hub's client, told to report nothing about this machine."""

from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub import HfApi, constants
from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

# The Hub's own errors are OSErrors.
HUB_ERRORS = (OSError, httpx.HTTPError)


@contextmanager
def hub(endpoint: str | None = None) -> Iterator[HfApi]:
    before, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        yield HfApi(endpoint=endpoint)
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = before
