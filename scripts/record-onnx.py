"""Records onnxruntime's results for small models of its own fused and quantized ops, and of spelled-out layers.

pip install onnx onnxruntime && python3 scripts/record-onnx.py
"""

import base64
import gzip
import json
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

random = np.random.default_rng(7)
CASES = {}


def floats(*shape):
    return random.standard_normal(shape).astype(np.float32)


def octets(*shape, dtype=np.uint8):
    return random.integers(0, 256, shape).astype(dtype)


def i32(values):
    return np.array(values, np.int32)


def i64(values):
    return np.array(values, np.int64)


def record(name, nodes, feeds, weights, outputs, opset=21):
    inputs = [
        helper.make_tensor_value_info(key, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
        for key, value in feeds.items()
    ]
    tensors = [w if isinstance(w, TensorProto) else numpy_helper.from_array(w, key) for key, w in weights.items()]
    graph = helper.make_graph(nodes, name, inputs, [helper.make_empty_tensor_value_info(y) for y in outputs], tensors)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    results = onnxruntime.InferenceSession(model, options).run(outputs, feeds)

    def described(arrays):
        return {key: [x.dtype.name, x.ravel().tolist(), x.shape] for key, x in arrays}

    CASES[name] = {
        "model": base64.b64encode(model).decode(),
        "feeds": described(feeds.items()),
        "outputs": described(zip(outputs, results)),
    }


def single(name, inputs, fed=1, outputs="y", domain="com.microsoft", **attributes):
    """One node. The inputs at the places in `fed`, or the first so many, are feeds. None leaves one out."""
    names = ["" if x is None else getattr(x, "name", f"x{i}") for i, x in enumerate(inputs)]
    places = range(fed) if isinstance(fed, int) else fed
    given = [(i, key, x) for i, (key, x) in enumerate(zip(names, inputs)) if key]
    results = outputs.split(",")
    node = helper.make_node(name.split()[0], names, results, domain=domain, **attributes)
    feeds = {key: x for i, key, x in given if i in places}
    record(name, [node], feeds, {key: x for i, key, x in given if i not in places}, [y for y in results if y])


def spelled(name, text, feeds, weights, **options):
    """Each line is `result = Op inputs... attribute=value...`."""
    nodes = []
    for line in text.strip().splitlines():
        result, _, op, *words = line.split()
        attributes = {word.split("=")[0]: json.loads(word.split("=")[1]) for word in words if "=" in word}
        nodes.append(helper.make_node(op, [word for word in words if "=" not in word], [result], **attributes))
    constants = {key: np.array(w, np.float32) if isinstance(w, float) else w for key, w in weights.items()}
    record(name, nodes, feeds, constants, [nodes[-1].output[0]], **options)


def record_layers():
    x = floats(2, 5, 16)
    single("BiasGelu", [x, floats(16)])
    single("FastGelu", [x, floats(16)])
    single("Gelu", [x])
    single("QuickGelu", [x], alpha=1.5)
    single("FusedMatMul", [x, floats(2, 7, 16)], 2, alpha=0.5, transB=1)
    single("SimplifiedLayerNormalization", [x, floats(16)], domain="", epsilon=1e-3)
    skip = [x, floats(2, 5, 16), floats(16), floats(16)]
    single("SkipLayerNormalization", [*skip, floats(16)], 2, "y,,,sum", epsilon=1e-3)
    single("SkipSimplifiedLayerNormalization", skip, 2, "y,,,sum", epsilon=1e-3)
    ids = [i32([[1, 8, 3], [0, 2, 2]]), i32([[0, 0, 1], [0, 1, 1]])]
    tables = [floats(9, 16), floats(4, 16), floats(2, 16), floats(16), floats(16)]
    single("EmbedLayerNormalization", [*ids, *tables, i32([[1, 1, 1], [1, 1, 0]])], [0, 1, 7], "y,lengths,sum")


def record_attention():
    x, weights = floats(2, 5, 16), [floats(16, 48) / 4, floats(48)]
    flags = i32([[1, 1, 1, 1, 1], [0, 1, 1, 1, 0]])
    masks = {"lengths": i32([5, 3]), "ends and starts": i32([5, 4, 0, 1]), "flags": flags}
    for kind, mask in masks.items():
        single(f"Attention with {kind}", [x, *weights, mask], [0, 3], num_heads=2)
    past = floats(2, 2, 2, 3, 8)
    single("Attention with a past", [x, *weights, None, past], [0, 4], "y,present", num_heads=2, unidirectional=1)
    single("Attention with a bias", [x, *weights, None, None, floats(1, 2, 5, 5)], [0, 5], num_heads=2, scale=0.2)
    qkv = [floats(2, 5, 16) for _ in range(3)]
    single("MultiHeadAttention", [*qkv, floats(48), flags], [0, 1, 2, 4], num_heads=2)
    single("MultiHeadAttention across", [x, floats(2, 2, 7, 8), floats(2, 2, 7, 8), floats(48)], 3, num_heads=2)
    single("MultiHeadAttention with a past", [*qkv, None, None, None, *past], 8, "y,k,v", num_heads=2, unidirectional=1)

    angles = floats(12, 8)
    caches = [np.cos(angles), np.sin(angles)]
    single("RotaryEmbedding", [floats(2, 3, 32), i64([[0, 1, 2], [4, 9, 5]]), *caches], 2)
    partly = {"interleaved": 1, "num_heads": 2, "rotary_embedding_dim": 16}
    single("RotaryEmbedding of a part", [floats(2, 2, 3, 32), i64([4]), *caches], 2, **partly)

    def grouped(name, tokens, past, lengths, is_packed=False, **attributes):
        batch = len(lengths)
        parts = [floats(batch, tokens, width) for width in (64, 32, 32)]
        inputs = [np.concatenate(parts, 2), None, None] if is_packed else parts
        inputs += [floats(batch, 2, past, 16), floats(batch, 2, past, 16), i32(lengths) - 1, i32(max(lengths))]
        inputs += caches if attributes.get("do_rotary") else []
        single(f"GroupQueryAttention {name}", inputs, 7, "y,k,v", num_heads=4, kv_num_heads=2, **attributes)

    grouped("of a prompt", 5, 0, [5, 5], do_rotary=1)
    grouped("of a token", 1, 6, [7, 7], do_rotary=1, rotary_interleaved=1, softcap=2.0)
    grouped("of a later prompt", 3, 4, [7], is_packed=True, local_window_size=3)


def record_quantized():
    x, scales = floats(2, 3, 600), np.abs(floats(8)) / 100
    weights, zeros = octets(600, 8), octets(8)
    single("MatMulInteger", [octets(2, 3, 600), weights, np.array(3, np.uint8), zeros], domain="")
    single("DynamicQuantizeMatMul", [x, weights, scales, zeros, floats(8)])
    scale, zero = np.array([0.02], np.float32), np.array([120], np.uint8)
    single("MatMulIntegerToFloat", [octets(3, 600), weights, scale, scales, zero, zeros, floats(8)])
    blocks = [floats(2, 3, 80), octets(8, 3, 16), floats(8, 3)]
    sizes = {"K": 80, "N": 8, "block_size": 32}
    single("MatMulNBits", blocks, bits=4, **sizes)
    single("MatMulNBits with zero points", [*blocks, octets(8, 2), None, floats(8)], bits=4, **sizes)
    single("MatMulNBits of 8 bits", [blocks[0], octets(8, 3, 32), blocks[2] / 16], bits=8, **sizes)
    ids = i64([[4, 0], [2, 2]])
    single("GatherBlockQuantized of bytes", [octets(5, 16), ids, floats(5, 2)], [1], block_size=16)
    nibbles = helper.make_tensor("table", TensorProto.INT4, [5, 32], random.integers(-8, 8, 160).tolist())
    single("GatherBlockQuantized of int4", [nibbles, ids, floats(5, 2)], [1], block_size=16)
    single("DequantizeLinear of int4", [nibbles, floats(5, 2)], [1], domain="", block_size=16)


def record_spelled():
    x = floats(2, 5, 16)
    norm = """
        mean = ReduceMean x axes=[-1]
        d = Sub x mean
        squares = Pow d two
        variance = ReduceMean squares axes=[-1]
        sum = Add variance epsilon
        root = Sqrt sum
        y = Div d root
    """
    spelled("layerNorm", norm, {"x": x}, {"two": 2.0, "epsilon": 1e-3}, opset=13)
    rms = """
        squares = Mul x x
        mean = ReduceMean squares axes=[-1]
        sum = Add epsilon mean
        root = Sqrt sum
        inverse = Div one root
        y = Mul x inverse
    """
    spelled("rmsNorm", rms, {"x": x}, {"one": 1.0, "epsilon": 1e-3}, opset=13)
    gelu = "u = Div x root\n e = Erf u\n gate = Add e one\n z = Mul x gate\n y = Mul z half"
    spelled("gelu", gelu, {"x": x}, {"root": 2**0.5, "one": 1.0, "half": 0.5})
    qkv = {name: floats(2, 3, 5, 8) for name in "qkv"}
    mask = i64([[1, 1, 1, 0, 0], [0, 0, 0, 0, 0]]).reshape(2, 1, 1, 5)
    added = """
        keys = Transpose k perm=[0,1,3,2]
        products = MatMul q keys
        scaled = Div products root
        flags = Cast mask to=1
        hidden = Sub one flags
        bias = Mul hidden least
        scores = Add scaled bias
        weights = Softmax scores
        y = MatMul weights v
    """
    spelled("attention", added, {**qkv, "mask": mask}, {"root": 8**0.5, "one": 1.0, "least": -3.4e38})
    filled = """
        keys = Transpose k perm=[0,1,3,2]
        scaled = Mul keys root
        products = MatMul q scaled
        hidden = Equal mask zero
        scores = Where hidden least products
        weights = Softmax scores
        empty = IsNaN weights
        guarded = Where empty nothing weights
        y = MatMul guarded v
    """
    constants = {"root": 0.3, "zero": i64(0), "least": -np.inf, "nothing": 0.0}
    spelled("attention with a filled mask", filled, {**qkv, "mask": mask}, constants)
    positions = """
        real = Greater ids one
        flags = Cast real to=7
        counts = CumSum flags one
        kept = Mul counts flags
        y = Add kept one
    """
    spelled("positions", positions, {"ids": i64([[5, 9, 1, 1], [1, 7, 8, 300_000]])}, {"one": i64(1)})


record_layers()
record_attention()
record_quantized()
record_spelled()
path = Path(__file__).parent.parent / "test/fixtures/onnx.json.gz"
path.write_bytes(gzip.compress(json.dumps(CASES).encode(), mtime=0))
