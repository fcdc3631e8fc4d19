"""Reads damaged copies of each parser's sample, and lists every outcome but a result or a clear error.

    python perf/fuzz.py [--rounds 1000] [--first 0] [SAMPLE...]

A round's number seeds its damage, so `--first N --rounds 1` repeats one. It needs Linux.
"""

import argparse
import random
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from pathlib import Path

from input_samples import put, samples
from mutating import mutated

from dembench.core.errors import DembenchError

SPARE_MEGABYTES = 512
CPU_SECONDS = 3
LONGEST_MESSAGE = 2000


class TooSlow(BaseException):
    pass


def outcome(sample, folder, number):
    """`read`, `refused`, or the fault. `folder` holds the sample's files."""
    content = sample.files[sample.name]
    content = content.encode() if isinstance(content, str) else content
    put(folder, {sample.name: mutated(content, random.Random(f"{sample.name} {number}"))})
    try:
        with warnings.catch_warnings(action="error"):
            warnings.simplefilter("ignore", ResourceWarning)
            sample.read(folder)
    except DembenchError as error:
        message = str(error)
        if len(message) > LONGEST_MESSAGE:
            return f"a long message: {message.replace(str(folder), '')[:50]!r}"
        if str(folder) not in message and "etting" not in message and sample.name[-4:] != "toml":
            return f"a message with no file: {message[:50]!r}"
        return "refused"
    except (Exception, TooSlow) as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if "dembench" in frame.filename] or frames
        return f"{type(error).__name__} at {Path(ours[-1].filename).name}:{ours[-1].lineno}"
    return "read"


def cap_memory(spare_megabytes):
    """From now on, the process can allocate only this much more."""
    import resource

    used = int(Path("/proc/self/status").read_text().split("VmData:")[1].split()[0]) * 1024
    resource.setrlimit(resource.RLIMIT_DATA, (used + spare_megabytes * 2**20, resource.RLIM_INFINITY))


def _too_slow(*_):
    raise TooSlow


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*")
    parser.add_argument("--rounds", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0)
    given, every, total = parser.parse_args(), samples(), Counter()
    signal.signal(signal.SIGPROF, _too_slow)
    for name in given.names or every:
        with tempfile.TemporaryDirectory() as scratch:
            put(folder := Path(scratch) / "data", every[name].files)
            every[name].read(folder)
            cap_memory(SPARE_MEGABYTES)
            counts, firsts = Counter(), {}
            for number in range(given.first, given.first + given.rounds):
                signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
                counts[found := outcome(every[name], folder, number)] += 1
                signal.setitimer(signal.ITIMER_PROF, 0)
                firsts.setdefault(found, number)
        total += counts
        print(f"{name}: {counts.pop('read', 0)} read, {counts.pop('refused', 0)} refused", flush=True)
        for fault, count in counts.items():
            print(f"    {count} x {fault}, first in round {firsts[fault]}", flush=True)
    faults = total.total() - total["read"] - total["refused"]
    print(f"{total.total():,} files: {total['read']:,} read, {total['refused']:,} refused, {faults} faults")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
