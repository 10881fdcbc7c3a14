"""Writes ONNX's own node tests into a folder, for `npm run test:onnx`. They stay outside the repository.

pip install onnx && python3 scripts/export-onnx-cases.py FOLDER
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases


def is_plain(values):
    return all(value.type.HasField("tensor_type") for value in values)


def write(case, folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(case.model.SerializeToString())
    if not is_plain([*case.model.graph.input, *case.model.graph.output]):
        return
    for role, values in zip(["input", "output"], case.data_sets[0]):
        for index, value in enumerate(values):
            tensor = value if isinstance(value, TensorProto) else numpy_helper.from_array(np.asarray(value))
            (folder / f"{role}_{index}.pb").write_bytes(tensor.SerializeToString())
    (folder / "tolerance.json").write_text(f'{{"rtol": {case.rtol}, "atol": {case.atol}}}')


warnings.simplefilter("ignore")
for case in collect_testcases():
    write(case, Path(sys.argv[1]) / case.name)
