"""Runs an ONNX model inside the sandbox, where dembench itself cannot be imported."""

import csv
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime


def _valid_rows(stream: str, case: str) -> Any:
    values, valid = (Path(f"/inputs/{stream}/{case}.{part}.npy") for part in ("values", "valid"))
    return np.load(values, mmap_mode="r")[np.load(valid)].astype(np.float32) if values.exists() else ()


def main() -> None:
    task, options = json.loads(Path("/inputs/task.json").read_bytes()), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession("/model/model.onnx", options, ["CPUExecutionProvider"])
    classes, out = task["classes"], csv.writer(sys.stdout, lineterminator="\n")
    out.writerow(["id", *(f"p_{name}" for name in classes)])
    for case in task["cases"]:
        streams = [_valid_rows(name, case) for name in task["streams"]]
        found = [1 / len(classes)] * len(classes)
        if all(map(len, streams)):
            feed = {
                wanted.name: rows[None] if len(wanted.shape) > rows.ndim else rows
                for wanted, rows in zip(session.get_inputs(), streams, strict=True)
            }
            found = np.ravel(session.run(None, feed)[0]).tolist()
        out.writerow([case, *([1 - found[0], found[0]] if len(found) == 1 else found)])


if __name__ == "__main__":
    main()
