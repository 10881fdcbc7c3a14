"""Runs TT-NN's op of each name in f32, with its default settings, on the files in the folder of that name."""

import sys
from pathlib import Path

import numpy as np
import ttnn

WIDTH = 1024
TILE_SIDE = 32


def apply(name: str, operands: list[np.ndarray], device: ttnn.MeshDevice) -> np.ndarray:
    count = len(operands[0])
    rows = -(-count // (WIDTH * TILE_SIDE)) * TILE_SIDE
    tensors = [
        ttnn.Tensor(np.resize(values, rows * WIDTH).tolist(), [rows, WIDTH], ttnn.float32, ttnn.TILE_LAYOUT, device)
        for values in operands
    ]
    result = getattr(ttnn, name)(*tensors)
    return np.array(result.to_list(), np.float32).ravel()[:count]


def main() -> None:
    device = ttnn.open_device(device_id=0)
    for name in sys.argv[1:]:
        operands = [np.fromfile(path, np.float32) for path in sorted(Path(name).glob("*.in"))]
        apply(name, operands, device).tofile(Path(name, "out"))
    ttnn.close_device(device)


main()
