import numpy as np

from support.drawn import check_node, draws
from support.models import noise
from support.single_nodes import run_reference


def flattened(x):
    return x.transpose(0, 2, 1, 3).reshape(x.shape[0], x.shape[2], -1)


@draws(4)
def test_attention(draw):
    batch, shared, group, queries, keys, size, value_size = *draw.ints(3, 1, 3), *draw.ints(4, 1, 9)
    heads, past = shared * group, draw.one_of(0, 0, 3)
    qkv = [noise(batch, heads, queries, size), *(noise(batch, shared, keys, n, seed=1) for n in (size, value_size))]
    attributes = {"is_causal": draw.flag(), "softcap": draw.one_of(None, 2.0), "scale": draw.one_of(None, 0.3)}
    attributes |= {"left_window_size": draw.one_of(None, None, 2), "qk_matmul_output_mode": draw.randint(1, 3)}
    if draw.flag():
        qkv = list(map(flattened, qkv))
        attributes |= {"q_num_heads": heads, "kv_num_heads": shared}
    mask = noise(*draw.one_of((), (heads,), (batch, 1), (batch, heads)), queries, past + keys)
    cache = [noise(batch, shared, past, n) if past else None for n in (size, value_size)]
    lengths = np.int64(draw.ints(batch, 0, keys)) if not past and draw.flag() else None
    inputs = [*qkv, draw.one_of(None, mask, mask > 0), *cache, lengths]
    check_node("Attention", inputs, attributes, outputs=4, opset=25, symbolic=draw.symbolic, expected=run_reference)


@draws(2)
def test_rotary_embedding(draw):
    batch, heads, tokens, half = draw.ints(4, 1, 5)
    turned = draw.randint(1, half)
    x, attributes = noise(batch, heads, tokens, 2 * half), {"interleaved": draw.flag()}
    attributes["rotary_embedding_dim"] = None if turned == half else 2 * turned
    if draw.flag():
        x, attributes["num_heads"] = flattened(x), heads
    positions = np.reshape(draw.ints(batch * tokens, 0, 6), (batch, tokens)) if draw.flag() else None
    cos, sin = (noise(*((batch, tokens) if positions is None else (7,)), turned, seed=n) for n in (1, 2))
    check_node(
        "RotaryEmbedding",
        [x, cos, sin, positions],
        attributes,
        opset=25,
        symbolic=draw.symbolic,
        expected=run_reference,
    )
