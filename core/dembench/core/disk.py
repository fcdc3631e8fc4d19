"""Telling a full disk from other failures, so that no recording or model is blamed for it."""

import errno
import os
import tempfile
from pathlib import Path

FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)  # the disk, the user's quota, the limit on a file's size
_TRIAL_BYTES = 2**20


def disk_is_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in FULL


def refuse_full_disk(folder: Path) -> None:
    """For after a failure of a program that does not say why. Raises OSError unless `folder` has room."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(os.urandom(_TRIAL_BYTES))  # zeros may take no space
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder)) from None
