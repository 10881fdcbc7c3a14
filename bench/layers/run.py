"""Runs the layer of the working folder in f64 and in TT-NN, and writes both results and TT-NN's counts there."""

import json
from pathlib import Path

import in_ttnn
import numpy as np
import reference
import ttnn
from case import Case


def count(graph: list[dict]) -> dict[str, int]:
    """Each device operation that TT-NN's graph capture records is one program enqueued."""
    calls = [node["params"]["name"] for node in graph if node["node_type"] == "function_start"]
    sizes = [int(node["params"]["size"]) for node in graph if node["node_type"] == "buffer_allocate"]
    return {"launches": sum(name.endswith("Operation") for name in calls), "intermediateBytes": sum(sizes)}


def main() -> None:
    case = Case.read()
    getattr(reference, case.kind)(case).tofile("reference.f64")
    device = ttnn.open_device(device_id=0)
    layer = getattr(in_ttnn, case.kind)(case, device)
    programs = device.num_program_cache_entries()
    ttnn.graph.begin_graph_capture(ttnn.graph.RunMode.NORMAL)
    # Recording the arguments would need PyTorch.
    ttnn.graph.disable_python_io_recording()
    result = layer()
    counts = count(ttnn.graph.end_graph_capture()) | {"programs": device.num_program_cache_entries() - programs}
    np.array(result.to_list(), np.float64).tofile("ttnn.f64")
    Path("counts.json").write_text(json.dumps(counts))
    ttnn.close_device(device)


if __name__ == "__main__":
    main()
