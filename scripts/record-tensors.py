"""Records what NumPy, PyTorch and the safetensors library give, for the tests to be held to.

Needs numpy, torch, ml_dtypes and safetensors. Run it from the repository's root.
"""

import itertools
import json
import math
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import torch
from safetensors.numpy import save_file

FOLDER = Path("test/fixtures/numpy")
INTEGERS = {f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}") for bits in (8, 16, 32, 64) for kind in "ui"}
NARROW_FLOATS = {
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f8e4m3": np.dtype(ml_dtypes.float8_e4m3fn),
    "f8e5m2": np.dtype(ml_dtypes.float8_e5m2),
}
DTYPES = {"bool": np.dtype(bool), **INTEGERS, **NARROW_FLOATS, "f32": np.dtype("f4"), "f64": np.dtype("f8")}
NAMES = {dtype: name for name, dtype in DTYPES.items()}
random = np.random.default_rng(1)


def described(array):
    """Values are text, since JSON has no NaN, -0 or 64-bit integer."""
    array = np.asarray(array)
    exact = array.dtype.kind in "iub"
    values = [str(int(x)) if exact else json.dumps(float(x)) for x in array.flat]
    return {"dtype": NAMES[array.dtype], "shape": array.shape, "values": " ".join(values)}


def case(op, arguments, result):
    arguments = [{"tensor": described(x)} if isinstance(x, np.ndarray) else x for x in arguments]
    return {"op": op, "arguments": arguments, "result": described(result)}


def floats(*shape):
    return (random.integers(-200, 200, shape) / 64).astype("f4")


def integer_cases():
    ops = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "floorDivide": np.floor_divide}
    ops |= {"remainder": np.remainder, "maximum": np.maximum, "less": np.less}
    for dtype in INTEGERS.values():
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        x = np.array([low, high, high // 2 + 1, 0, 7, -1 if low else 1, -3 if low else 3], dtype)
        for name, op in ops.items():
            yield case(name, [x[:, None], x], op(x[:, None], x))
        yield case("neg", [x], -x)
        yield case("abs", [x], abs(x))


def cast_cases():
    ties = [1 + 2.0**-bits * odd for bits in (3, 4, 8, 11) for odd in (1, 3)]
    edges = [0.0, 448, 464, 465, 57344, 61440, 65504, 65519, 65520, 3.4e38, 2**-10, 3 * 2**-25, 2**-25, 1e-5]
    x = np.array([*ties, *edges, -0.1, math.inf, -math.inf, math.nan], "f4")
    for name, dtype in {**NARROW_FLOATS, "bool": DTYPES["bool"]}.items():
        yield case("cast", [x, name], x.astype(dtype))
    whole = np.array([0, -1, 127, 128, 255, 256, -129, 70000, 2**24 + 1, -(2**31), 2**31 - 1], "i4")
    for name in [*INTEGERS, "bool", "f32", "f64"]:
        yield case("cast", [whole, name], whole.astype(DTYPES[name]))


def movement_cases():
    x = np.arange(24, dtype="f4").reshape(2, 3, 4)
    row = np.arange(5, dtype="f4")
    for bounds in itertools.product([None, -7, -2, 0, 3, 9], [None, -7, -1, 2, 9], [1, 2, -1, -3]):
        yield case("slice", [row, bounds], row[slice(*bounds)])
    yield case("slice", [x, -1, None, [3, None, -2]], x[-1, :, 3::-2])
    yield case("transpose", [x], x.T)
    yield case("transpose", [x, 0, -1], x.swapaxes(0, -1))
    yield case("permute", [x, [1, 2, 0]], x.transpose(1, 2, 0))
    yield case("reshape", [x, [-1, 8]], x.reshape(-1, 8))
    yield case("broadcastTo", [x[:, :1], [2, 2, 3, 4]], np.broadcast_to(x[:, :1], (2, 2, 3, 4)))
    yield case("concat", [x, x[:, :2] + 100, 1], np.concatenate([x, x[:, :2] + 100], 1))
    yield case("pad", [x, [[0, 1], [2, 0], [1, 1]], -1], np.pad(x, [[0, 1], [2, 0], [1, 1]], constant_values=-1))
    for axis in range(3):
        yield case("gather", [x, [[1, -1], [0, -2]], axis], np.take(x, [[1, -1], [0, -2]], axis))


def reduction_cases():
    x = floats(2, 3, 4)
    wide = x.astype("f8")
    for name, axes in itertools.product(["sum", "mean", "max", "min", "prod", "var", "std"], [None, 1, (0, 2)]):
        yield case(name, [x, axes], getattr(np, name)(wide, axes).astype("f4"))
    yield case("var", [x, -1, {"correction": 1, "keepDims": True}], wide.var(-1, ddof=1, keepdims=True).astype("f4"))
    special = np.array([[1, 5, 5], [2, math.nan, math.nan], [-math.inf] * 3], "f4")
    for source, axis in itertools.product([x, special], [None, 0, -1]):
        yield case("argmax", [source, axis], source.argmax(axis).astype("i4"))
    yield case("max", [special, 1], special.max(1))

    shifted = wide - wide.max(1, keepdims=True)
    log_softmax = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
    centred = wide - wide.mean(-1, keepdims=True)
    yield case("softmax", [x, 1], np.exp(log_softmax).astype("f4"))
    yield case("logSoftmax", [x, 1], log_softmax.astype("f4"))
    for name, rows in [("layerNorm", centred), ("rmsNorm", wide)]:
        yield case(name, [x], (rows / np.sqrt((rows**2).mean(-1, keepdims=True) + 1e-5)).astype("f4"))


def product_cases():
    for left, right in [((3, 4), (4, 2)), ((4,), (2, 4, 3)), ((2, 1, 3, 4), (2, 4, 2)), ((3, 4), (4,)), ((4,), (4,))]:
        a, b = floats(*left), floats(*right)
        yield case("matmul", [a, b, {"precision": "highest"}], a @ b)


def attention_cases():
    q, k, v = floats(4, 2, 4), floats(2, 3, 4), floats(2, 3, 2)
    scores = q.astype("f8") @ k.repeat(2, 0).swapaxes(1, 2) / 2
    weights = np.exp(scores) * np.tril(np.ones((2, 3)), 1)
    yield case(
        "attention", [q, k, v, {"causal": True}], (weights / weights.sum(-1, keepdims=True) @ v.repeat(2, 0)).astype("f4")
    )


def on_card(row):
    """Marks a case that runs on a card too. Each new program is a compile, so the others run on the CPU alone."""
    return {**row, "card": True}


def composite_cases():
    nan, inf = math.nan, math.inf
    x = floats(2, 3, 4)
    special = np.array([[1, -5, -5], [2, nan, nan], [inf, inf, inf], [0, -inf, 3]], "f4")

    for axis in [None, 0, -1]:
        yield on_card(case("argmin", [special, axis], special.argmin(axis).astype("i4")))
    for name, dtype in INTEGERS.items():
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        ends = np.array([[high, low + 1, low, low], [high, high, high - 1, high], [1, 0, high, 0]], dtype)
        row = case("argmin", [ends, 1], ends.argmin(1).astype("i4"))
        yield on_card(row) if name in ("u8", "u32", "i32") else row

    flags = np.array([[0, 0, 0], [0, nan, 0], [-1, inf, nan]], "f4")
    for name in ["any", "all"]:
        yield on_card(case(name, [flags, 1], getattr(np, name)(flags, 1)))
        yield case(name, [flags, None, {"keepDims": True}], getattr(np, name)(flags, keepdims=True))
        yield on_card(case(name, [flags[:, :0], 1], getattr(np, name)(flags[:, :0], 1)))
    for name, op in [("isNaN", np.isnan), ("isFinite", np.isfinite)]:
        for source in [special, special.astype(DTYPES["bf16"])]:
            yield on_card(case(name, [source], op(source)))

    bounds = np.array([0, nan, 4], "f4")
    yield on_card(case("clamp", [special, bounds, 2], np.clip(special, bounds, 2)))
    for low, high in [(-1, 2), (None, 2), (-1, None), (2, -1)]:
        yield case("clamp", [special, low, high], np.clip(special, low, high))
    small = np.array([0, 7, 255], "u1")
    for low, high in [(-1, 300), (3, 300), (-1, 9)]:
        yield case("clamp", [small, low, high], np.clip(small, low, high))

    scales = np.array([[1], [1e30], [1e-30], [2e37], [2e-38], [0]]) * [3, -4, 12]
    rows = np.array([*scales, [3e38, 1, 0], [3e38, 3e38, 0], [inf, 1, -inf], [inf, nan, 1], [1e30, 1e-30, 0]], "f4")
    for p in [2, 3, 1, 0, 0.5]:
        row = case("norm", [rows, 1, {"p": p}], np.linalg.norm(rows.astype("f8"), p, 1).astype("f4"))
        yield on_card(row) if p >= 2 else row
    yield case("norm", [x], np.linalg.norm(x))
    yield case("norm", [x, (0, 2), {"keepDims": True}], np.linalg.norm(x, axis=(0, 2), keepdims=True))

    m = x[0]
    for axis in [0, 1, -1]:
        yield case("stack", [m, x[1], axis], np.stack([m, x[1]], axis))
    yield on_card(case("stack", [m, x[1], -2], np.stack([m, x[1]], -2)))
    for sections in [2, [1, 3], [-1, 2, 9], []]:
        row = case("split", [m, sections, 1], 0)
        yield {**row, "result": [described(part) for part in np.split(m, sections, 1)]}
    thin = m[:, None, :1]
    for axes in [None, 1, (-1, 1)]:
        yield case("squeeze", [thin, axes], thin.squeeze(axes))
    for axis in [0, 2, -1, -3]:
        yield case("unsqueeze", [m, axis], np.expand_dims(m, axis))
    for axes in [None, 0, (-1,)]:
        yield on_card(case("flip", [m, axes], np.flip(m, axes)))
    for repeats in [2, (2, 1), (2, 1, 2), (0, 2)]:
        yield on_card(case("tile", [m[:2, :3], repeats], np.tile(m[:2, :3], repeats)))
    for name, diagonal in itertools.product(["tril", "triu"], [0, 1, -2, 9]):
        yield on_card(case(name, [special, diagonal], getattr(np, name)(special, diagonal)))
    yield case("tril", [m[0]], np.tril(m[0]))

    for axis, indices in [(0, [[0, 2, 0], [0, 1, 0]]), (1, [[3, 3, 0], [1, 2, 1]])]:
        for name, op in [("scatter", torch.scatter), ("scatterAdd", torch.scatter_add)]:
            result = op(torch.tensor(m), axis, torch.tensor(indices), torch.tensor(x[1])).numpy()
            yield on_card(case(name, [m, indices, x[1], axis], result))

    equations = {
        "ij,jk->ik": [(2, 3), (3, 2)],
        "...qd,...kd->...qk": [(2, 1, 2, 3), (2, 2, 3)],
        "ii": [(3, 3)],
        "iji->ji": [(2, 3, 2)],
        "bi,bi->b": [(2, 3), (2, 3)],
        "i,ij,j": [(2,), (2, 3), (3,)],
        "ba": [(2, 3)],
        "a,B": [(2,), (3,)],
        "i...j, j": [(2, 3, 2), (2,)],
        "ij,ij->j": [(1, 3), (2, 3)],
        ",i->": [(), (3,)],
        "ij,jk": [(2, 0), (0, 3)],
    }
    for number, (equation, shapes) in enumerate(equations.items()):
        operands = [np.asarray(random.integers(-9, 9, shape), "f4") for shape in shapes]
        row = case("einsum", [operands[0], equation, *operands[1:]], np.einsum(equation, *operands) + np.float32(0))
        yield on_card(row) if number < 6 else row


def ordering_cases():
    nan, inf = math.nan, math.inf
    special = np.array([[3, nan, -inf, 3, 0, -0.0, inf], [nan, nan, 1, 1, -1, 1, nan]], "f4")
    sources = [special, special.astype(DTYPES["bf16"]), special > 0]
    for dtype in INTEGERS.values():
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        sources.append(np.array([[high, 1, low, high - 1, 1, low + 1, high // 2 + 1]], dtype))
    for x in sources:
        # ml_dtypes does not put NaN last.
        order = np.argsort(x.astype("f4") if x.dtype == DTYPES["bf16"] else x, -1, kind="stable")
        mark = on_card if NAMES[x.dtype] in ("f32", "bf16", "u32", "i32") else dict
        yield mark(case("argsort", [x], order.astype("i4")))
        yield mark(case("sort", [x], np.take_along_axis(x, order, -1)))
    yield on_card(case("sort", [special, 0], np.sort(special, 0)))
    for x, k, axis in [(special, 4, -1), (special, 7, 1), (special, 1, 0), (special, 0, 1), (floats(2, 5, 3), 2, 1)]:
        # torch.topk leaves the order of ties open.
        values, indices = (y.narrow(axis, 0, k).numpy() for y in torch.tensor(x).sort(dim=axis, descending=True, stable=True))
        yield on_card({**case("topK", [x, k, axis], 0), "result": [described(values), described(indices.astype("i4"))]})

    x = floats(2, 3, 4)
    for axis in [None, 0, 1, -1]:
        yield on_card(case("cumsum", [x, axis], x.cumsum(axis)))
    yield on_card(case("cumsum", [special, 1], special.cumsum(1)))
    for x in [special > 0, np.full((2, 3), 200, "u1"), np.array([[2**31 - 1, -5, 5, -(2**31)]], "i4")]:
        yield on_card(case("cumsum", [x, 1], x.cumsum(1).astype("i4")))
    yield case("cumsum", [np.array([2**60, 1, -3], "i8"), 0], np.array([2**60, 1, -3], "i8").cumsum())


def window_cases():
    """Convolution, pooling and resizing. The first `cards` of each list run on a card too."""

    def recorded(op, function, rows, cards):
        for number, (*arguments, options) in enumerate(rows):
            wide = [torch.tensor(x).double() if isinstance(x, np.ndarray) else x for x in arguments]
            named = {re.sub("[A-Z]", lambda m: f"_{m[0].lower()}", name): x for name, x in options.items()}
            if "bias" in options:
                named["bias"] = torch.tensor(options["bias"]).double()
                options = {**options, "bias": {"tensor": described(options["bias"])}}
            row = case(op, [*arguments, options], function(*wide, **named).float().numpy())
            yield on_card(row) if number < cards else row

    f = torch.nn.functional
    image, signal = floats(1, 4, 5, 6), floats(2, 2, 7)
    rows = [
        (image, floats(2, 4, 3, 3), {"stride": 2, "padding": 1, "bias": floats(2)}),
        (image, floats(4, 1, 3, 2), {"groups": 4, "dilation": [1, 2], "padding": [0, 2], "stride": [1, 3]}),
        (image[0], floats(2, 2, 2, 4), {"groups": 2, "padding": "same"}),
        (image, floats(1, 4, 1, 1), {"padding": "valid"}),
    ]
    yield from recorded("conv2d", f.conv2d, rows, 2)
    rows = [(signal, floats(3, 2, 3), {"stride": 2, "padding": 2}), (signal[0], floats(2, 1, 2), {"groups": 2, "dilation": 3})]
    yield from recorded("conv1d", f.conv1d, rows, 1)
    small = floats(1, 2, 2, 3)
    rows = [
        (small, floats(2, 2, 3, 3), {"stride": 2, "padding": 1, "outputPadding": 1, "bias": floats(2)}),
        (small, floats(2, 1, 2, 3), {"stride": [2, 3], "dilation": 2, "groups": 2}),
        (small[0], floats(2, 1, 2, 2), {}),
    ]
    yield from recorded("convTranspose2d", f.conv_transpose2d, rows, 1)
    rows = [(signal, floats(2, 1, 4), {"stride": 2, "padding": 1}), (signal[0], floats(2, 2, 2), {"stride": 3, "outputPadding": 2})]
    yield from recorded("convTranspose1d", f.conv_transpose1d, rows, 1)

    plane = -abs(image[:, :1]) - 1
    holed = np.where(np.arange(6) == 4, np.float32(math.nan), plane)
    rows = [
        (plane, 3, {"stride": 2, "padding": 1}),
        (holed, 2, {"ceilMode": True}),
        (plane[0], [2, 3], {"dilation": [2, 1], "stride": 1}),
        (plane, 2, {"padding": 1, "ceilMode": True}),
    ]
    yield from recorded("maxPool2d", f.max_pool2d, rows, 2)
    yield from recorded("maxPool1d", f.max_pool1d, [(signal, 3, {"stride": 2}), (signal[0], 2, {"ceilMode": True})], 1)
    rows = [
        (plane, 3, {"stride": 2, "padding": 1, "ceilMode": True, "countIncludePad": False}),
        (plane, 3, {"stride": 2, "padding": 1, "ceilMode": True}),
        (plane[0], [5, 6], {}),
    ]
    yield from recorded("avgPool2d", f.avg_pool2d, rows, 1)
    yield from recorded("avgPool1d", f.avg_pool1d, [(signal, 2, {"ceilMode": True}), (signal, 4, {"padding": 2})], 1)

    def interpolate(x, size, mode="nearest", **options):
        return f.interpolate(x, size, mode=f"bi{mode}" if mode in ("linear", "cubic") else mode, **options)

    filters = [{"mode": mode, **extra} for extra in [{}, {"antialias": True}, {"alignCorners": True}] for mode in ["linear", "cubic"]]
    # PyTorch 2.13 antialiases wrongly to a width of 1, so only the height is taken there.
    rows = [(plane, size, options) for size in [[2, 8], [7, 3], [1, 6]] for options in [{}, *filters, {"mode": "nearest-exact"}]]
    yield from recorded("resize", interpolate, rows, 4)


def main():
    FOLDER.mkdir(parents=True, exist_ok=True)
    makers = [integer_cases, cast_cases, movement_cases, reduction_cases, product_cases, attention_cases]
    makers += [composite_cases, ordering_cases, window_cases]
    with np.errstate(all="ignore"):
        for make in makers:
            lines = ",\n".join(json.dumps(row, separators=(",", ":")) for row in make())
            (FOLDER / f"{make.__name__.removesuffix('_cases')}.json").write_text(f"[\n{lines}\n]\n")

    promotions = {f"{a} {b}": NAMES[np.promote_types(DTYPES[a], DTYPES[b])] for a in INTEGERS for b in INTEGERS}
    (FOLDER / "promotion.json").write_text(json.dumps(promotions) + "\n")

    counting = np.arange(6).reshape(2, 3)
    tensors = {name: counting.astype(dtype) for name, dtype in DTYPES.items()}
    save_file({**tensors, "c64": (counting * (1 - 2j)).astype("c8")}, FOLDER / "dtypes.safetensors", {"by": "safetensors"})


main()
