"""The layers in TT-NN's fused ops. Each function puts the operands on the device, and gives a function that runs it.

As in ours, activations are bf16 and stay in L1, and products are summed in f32 at HiFi2. The decoder's residual stream
is bf16, as in Tenstorrent's models, where ours is f32.
"""

from collections.abc import Callable

import numpy as np
import ttnn
from case import Case

TILE_SIDE = 32
L1 = ttnn.L1_MEMORY_CONFIG
GRID = ttnn.CoreGrid(x=8, y=8)
PRODUCTS = ttnn.WormholeComputeKernelConfig(
    math_fidelity=ttnn.MathFidelity.HiFi2, math_approx_mode=False, fp32_dest_acc_en=True, packer_l1_acc=True
)
# Our norms and rotations are worked out in f32, and this comes nearest.
PRECISE = ttnn.WormholeComputeKernelConfig(
    math_fidelity=ttnn.MathFidelity.HiFi4, math_approx_mode=False, fp32_dest_acc_en=True
)

Layer = Callable[[], ttnn.Tensor]


def upload(
    device: ttnn.MeshDevice,
    values: np.ndarray,
    dtype: ttnn.DataType = ttnn.bfloat16,
    memory: ttnn.MemoryConfig = ttnn.DRAM_MEMORY_CONFIG,
) -> ttnn.Tensor:
    return ttnn.Tensor(np.ascontiguousarray(values, np.float32), dtype, layout=ttnn.TILE_LAYOUT).to(device, memory)


def upload_integers(device: ttnn.MeshDevice, values: np.ndarray) -> ttnn.Tensor:
    return ttnn.Tensor(values.astype(np.int32), ttnn.int32, layout=ttnn.ROW_MAJOR_LAYOUT).to(device)


def linear(x: ttnn.Tensor, weight: ttnn.Tensor, **options: object) -> ttnn.Tensor:
    defaults = {"core_grid": GRID, "memory_config": L1, "dtype": ttnn.bfloat16, "compute_kernel_config": PRODUCTS}
    return ttnn.linear(x, weight, **(defaults | options))


def attention_options(queries: int, keys: int) -> dict:
    chunks = ttnn.SDPAProgramConfig(
        compute_with_storage_grid_size=(GRID.x, GRID.y), q_chunk_size=queries, k_chunk_size=keys, exp_approx_mode=False
    )
    return {"program_config": chunks, "compute_kernel_config": PRODUCTS, "memory_config": L1}


def encoder(case: Case, device: ttnn.MeshDevice) -> Layer:
    def parameters(*names: str) -> dict:
        weight, bias = (np.concatenate([case[f"{name}.{part}"] for name in names]) for part in ("weight", "bias"))
        return {"weight": upload(device, np.atleast_2d(weight.T)), "bias": upload(device, bias[None])}

    qkv = parameters(*(f"attention.self.{name}" for name in ("query", "key", "value")))
    output, up, down = map(parameters, ("attention.output.dense", "intermediate.dense", "output.dense"))
    attention_norm, mlp_norm = map(parameters, ("attention.output.LayerNorm", "output.LayerNorm"))
    norm = {"epsilon": case.config["layer_norm_eps"], "memory_config": L1, "compute_kernel_config": PRECISE}
    x = upload(device, case["x"].reshape(case.sequences, 1, case.length, -1))

    def attend() -> ttnn.Tensor:
        heads = ttnn.experimental.nlp_create_qkv_heads(
            linear(x, **qkv), num_heads=case.heads, transpose_k_heads=False, memory_config=L1
        )
        options = attention_options(case.length // 2, case.length)
        attended = ttnn.transformer.scaled_dot_product_attention(*heads, is_causal=False, **options)
        return ttnn.experimental.nlp_concat_heads(attended, memory_config=L1)

    def run() -> ttnn.Tensor:
        h = ttnn.layer_norm(linear(attend(), **output), residual_input_tensor=x, **attention_norm, **norm)
        mlp = linear(linear(h, **up, activation="gelu"), **down)
        return ttnn.layer_norm(mlp, residual_input_tensor=h, **mlp_norm, **norm)

    return run


def in_pairs(values: np.ndarray, head_dim: int) -> np.ndarray:
    """TT-NN turns neighbours together, where a checkpoint has the first of every pair before the second of any."""
    return values.reshape(-1, 2, head_dim // 2).swapaxes(1, 2).reshape(values.shape)


def on_cores(count: int, width: int) -> ttnn.MemoryConfig:
    """Each core holds one row of tiles."""
    cores = ttnn.num_cores_to_corerangeset(count, ttnn.CoreCoord(GRID.x, GRID.y), row_wise=True)
    shard = ttnn.ShardSpec(cores, (TILE_SIDE, width), ttnn.ShardOrientation.ROW_MAJOR)
    return ttnn.MemoryConfig(ttnn.TensorMemoryLayout.HEIGHT_SHARDED, ttnn.BufferType.L1, shard)


def decoder(case: Case, device: ttnn.MeshDevice) -> Layer:
    heads, head_dim, kv_heads = case.heads, case.head_dim, case.config["num_key_value_heads"]
    q, k, v = (case[f"self_attn.{name}_proj.weight"].T for name in "qkv")
    qkv = upload(device, np.hstack([in_pairs(q, head_dim), in_pairs(k, head_dim), v]), ttnn.bfloat8_b)
    output, gate, up, down = (
        upload(device, case[f"{name}_proj.weight"].T, ttnn.bfloat8_b)
        for name in ("self_attn.o", "mlp.gate", "mlp.up", "mlp.down")
    )
    attention_norm, mlp_norm = (
        upload(device, case[f"{name}_layernorm.weight"][None]) for name in ("input", "post_attention")
    )
    norm = {"epsilon": case.config["rms_norm_eps"], "memory_config": L1, "compute_kernel_config": PRECISE}

    past_keys, past_values = np.split(case["cache"], 2)
    keys, values = (
        upload(device, past.reshape(kv_heads, -1, TILE_SIDE, head_dim).swapaxes(0, 1))
        for past in (in_pairs(past_keys, head_dim), past_values)
    )
    table = upload_integers(device, np.arange(case.length // TILE_SIDE)[None])
    position = upload_integers(device, np.array([case.length - 1]))

    # One core turns the queries, and another the keys.
    angles = np.broadcast_to(case.angles().repeat(2), (1, 2, TILE_SIDE, head_dim))
    cosines, sines = (upload(device, part(angles), memory=on_cores(2, head_dim)) for part in (np.cos, np.sin))
    quarter_turn = np.kron(np.eye(TILE_SIDE // 2), [[0, 1], [-1, 0]])
    turning = upload(device, np.tile(quarter_turn, (1, 1, 2, 1)), memory=on_cores(2, TILE_SIDE))
    x = upload(device, case["x"][None, None])

    def attend(normed: ttnn.Tensor) -> ttnn.Tensor:
        a_head_each = ttnn.CoreGrid(x=GRID.x, y=(heads + 2 * kv_heads) // GRID.x)
        q, k, v = ttnn.experimental.nlp_create_qkv_heads_decode(
            linear(normed, qkv, core_grid=a_head_each, memory_config=ttnn.L1_WIDTH_SHARDED_MEMORY_CONFIG),
            num_heads=heads,
            num_kv_heads=kv_heads,
            overlap_qk_coregrid=False,
            memory_config=on_cores(2, head_dim),
        )
        q, k = ttnn.experimental.rotary_embedding_llama_fused_qk(
            q, k, cosines, sines, turning, compute_kernel_config=PRECISE
        )
        ttnn.experimental.paged_fused_update_cache(keys, k, values, v, update_idxs_tensor=position, page_table=table)
        options = attention_options(TILE_SIDE, 128)
        attended = ttnn.transformer.paged_scaled_dot_product_attention_decode(
            q, keys, values, cur_pos_tensor=position, page_table_tensor=table, **options
        )
        # One launch, where nlp_concat_heads_decode would need another to shard its input.
        return ttnn.reshape(attended, x.shape)

    def run() -> ttnn.Tensor:
        attended = attend(ttnn.rms_norm(x, weight=attention_norm, **norm))
        h = ttnn.add(x, linear(attended, output), memory_config=L1)
        normed = ttnn.rms_norm(h, weight=mlp_norm, **norm)
        silu = [ttnn.UnaryOpType.SILU]
        inner = ttnn.mul(linear(normed, gate), linear(normed, up), input_tensor_a_activations=silu, memory_config=L1)
        return ttnn.add(h, linear(inner, down), memory_config=L1)

    return run
