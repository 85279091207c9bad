"""A bad file gets one message that names it and the cause."""

import os
import random

import numpy as np
import onnx
import pytest
from onnx import helper

from support.onnx_models import model, one_node_test_per_op
from unspool import parse_mlir, print_mlir
from unspool.dialects.core.errors import UnspoolError
from unspool.dialects.onnx import ConstantOp
from unspool.frontends.onnx.exporter import export_onnx
from unspool.frontends.onnx.importer import import_onnx

WEIGHTS = np.float32([1, 2])


def plain(nodes="y = Relu(x)", **options):
    return model(f"g (float[2] x) => (float[2] y) {{ {nodes} }}", **options)


def with_weights(**fields):
    proto = plain("y = Add(x, w)")
    proto.graph.initializer.add(**{"name": "w", "data_type": 1, "dims": [2], **fields})
    return proto


def with_functions(bodies):
    header = '<domain: "my", opset_import: ["" : 18, "my" : 1]>'
    functions = "\n".join(f"{header} F{n} (x) => (y) {{ {body} }}" for n, body in enumerate(bodies))
    return plain("y = my.F0(x)", functions=functions, domains=', "my" : 1')


def huge_sparse():
    proto = plain()
    proto.graph.sparse_initializer.add(dims=[1 << 20, 1 << 20], values={"name": "s", "data_type": 1, "dims": [0]})
    return proto


BAD = {
    "it is empty": b"",
    "cut off": plain().SerializeToString()[:30],
    "not an ONNX model": b"\x89PNG\r\n\x1a\n",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n",
    "names no opset": plain().SerializeToString()[:-6],
    "a cycle": plain("y = Relu(z) z = Neg(y)"),
    r"node 'n' \(Relu\): the value 'q' is not defined": plain("[n] y = Relu(q)"),
    "'y' is not defined": plain("z = Relu(x)"),
    "'y' is defined twice": plain("y = Relu(x) y = Neg(x)"),
    "opset 99, and this release knows": plain(opset=99),
    "'axis' must have type int, not string": plain('y = Softmax<axis="last">(x)'),
    "no attribute 'slope'": plain("y = Relu<slope=1>(x)"),
    "initializer 'w': it has 4 bytes": with_weights(raw_data=b"1234"),
    "initializer 'w': the number of its values": with_weights(float_data=[1, 2, 3]),
    "initializer 'w': the number": with_weights(float_data=[1], dims=[0]),
    "is impossible": with_weights(dims=[-2]),
    "77 is not one of ONNX's element types": with_weights(data_type=77),
    "its rank is 40": with_weights(dims=[1] * 40),
    "made dense, it is over": huge_sparse(),
    "'F0' calls itself": with_functions(["y = my.F0(x)"]),
    "nested more than 30 deep": with_functions([f"y = my.F{n + 1}(x)" for n in range(40)]),
    "more than 1,000,000 nodes": with_functions([f"t = my.F{n + 1}(x) y = my.F{n + 1}(t)" for n in range(25)]),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_file(tmp_path, message):
    content = BAD[message]
    (path := tmp_path / "bad.onnx").write_bytes(content if isinstance(content, bytes) else content.SerializeToString())
    with pytest.raises(UnspoolError, match=rf"bad\.onnx': .*{message}"):
        import_onnx(path)


@pytest.mark.parametrize("suffix", [".txtpb", ".json", ".onnxtxt"])
@pytest.mark.parametrize(
    ("text", "message"), [("graph { oops", "not a model in ONNX's"), ("a{" * 9999, "too deeply")], ids=["cut", "deep"]
)
def test_bad_text(tmp_path, suffix, text, message):
    (path := tmp_path / f"bad{suffix}").write_text(text)
    with pytest.raises(UnspoolError, match=message):
        import_onnx(path)


def test_missing_file_and_folder(tmp_path):
    for path, message in ((tmp_path / "absent.onnx", "No such file"), (tmp_path, "Is a directory")):
        with pytest.raises(UnspoolError, match=message):
            import_onnx(path)


def external(path, **entries):
    pairs = [{"key": key, "value": value} for key, value in entries.items()]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(with_weights(data_location=1, external_data=pairs).SerializeToString())
    return path


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"location": "absent"}, "'absent' is missing"),
        ({"location": "../outside"}, "outside the model's folder"),
        ({"location": "{root}/outside"}, "outside the model's folder"),
        ({"location": "link"}, "through a link"),
        ({"location": "up/outside"}, "through a link"),
        ({"location": "pipe"}, "is not a file"),
        ({"location": "inside", "offset": "4"}, "ends at byte 12"),
        ({"location": "inside", "offset": "-1"}, "not a size"),
        ({"location": "inside", "length": "4"}, "it has 4 bytes"),
        ({}, "names no file"),
    ],
)
def test_bad_external_data(tmp_path, entries, message):
    path = external(tmp_path / "model" / "m.onnx", **{key: text.format(root=tmp_path) for key, text in entries.items()})
    WEIGHTS.tofile(tmp_path / "outside")
    WEIGHTS.tofile(path.with_name("inside"))
    path.with_name("link").symlink_to(tmp_path / "outside")
    path.with_name("up").symlink_to(tmp_path)
    os.mkfifo(path.with_name("pipe"))
    with pytest.raises(UnspoolError, match=message):
        import_onnx(path)


def test_a_hub_cache_of_links_opens(tmp_path):
    blob = external(tmp_path / "blobs" / "aaa", location="model.data")
    WEIGHTS.tofile(blob.with_name("bbb"))
    (snapshot := tmp_path / "snapshots" / "main").mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../blobs/aaa")
    (snapshot / "model.data").symlink_to("../../blobs/bbb")
    (constant,) = (op for op in import_onnx(snapshot / "model.onnx").walk() if isinstance(op, ConstantOp))
    assert constant.array.tolist() == [1, 2]
    with pytest.raises(UnspoolError, match="given by its path"):
        import_onnx(blob.read_bytes())


@pytest.mark.parametrize("shared", [("model",), ("data",), ("model", "data")])
def test_a_hub_cache_with_a_shared_store_opens(tmp_path, shared):
    blobs, snapshot = tmp_path / "models--a--b" / "blobs", tmp_path / "models--a--b" / "snapshots" / "main"
    external(blobs / "model", location="data")
    WEIGHTS.tofile(blobs / "data")
    snapshot.mkdir(parents=True)
    for name in ("model", "data"):
        (snapshot / name).symlink_to(f"../../blobs/{name}")
    for name in shared:
        (tmp_path / "blobs" / name[:2]).mkdir(parents=True)
        (blobs / name).rename(tmp_path / "blobs" / name[:2] / name)
        (blobs / name).symlink_to(f"../../blobs/{name[:2]}/{name}")
    (constant,) = (op for op in import_onnx(snapshot / "model").walk() if isinstance(op, ConstantOp))
    assert constant.array.tolist() == [1, 2]

    (tmp_path / "home").mkdir()
    WEIGHTS.tofile(tmp_path / "home" / "secret")
    (blobs / "data").unlink()
    (blobs / "data").symlink_to(tmp_path / "home" / "secret")
    with pytest.raises(UnspoolError, match="through a link"):
        import_onnx(snapshot / "model")


ODD = [0, -1, 1, 2, -7, 99, 1 << 31, (1 << 63) - 1, -(1 << 63)]


def mutated(proto, rng):
    """The bytes of a model with a few bytes, or a few of its parts, changed."""
    if rng.random() < 0.3:
        raw = bytearray(proto.SerializeToString())
        for _ in range(rng.randint(1, 3)):
            raw[rng.randrange(len(raw))] = rng.randrange(256)
        return bytes(raw)
    proto = onnx.ModelProto.FromString(proto.SerializeToString())
    for _ in range(rng.randint(1, 3)):
        node, numbers = rng.choice(proto.graph.node), rng.choices(ODD, k=rng.randint(0, 4))
        value = rng.choice([*proto.graph.input, *proto.graph.output])
        dims = value.type.tensor_type.shape.dim
        match rng.randrange(6):
            case 0:
                proto.opset_import[0].version = rng.randint(1, 29)
            case 1 if node.input:
                node.input[rng.randrange(len(node.input))] = rng.choice(["", value.name])
            case 2:
                del dims[:]
                for size in numbers:
                    dims.add(dim_value=size)
            case 3 if value.type.tensor_type.elem_type == 7:
                shape = [len(numbers)] if len(numbers) != 1 else rng.choice([[], [1]])
                proto.graph.initializer.append(helper.make_tensor(value.name, 7, shape, numbers))
            case _ if onnx.defs.has(node.op_type, node.domain):
                known = onnx.defs.get_schema(node.op_type, node.domain).attributes
                if known and not (attribute := known[rng.choice(sorted(known))]).name.endswith(("body", "branch")):
                    old = next((found for found in node.attribute if found.name == attribute.name), None)
                    new = onnx.AttributeProto(name=attribute.name, type=int(attribute.type), i=rng.choice(ODD))
                    if new.type != new.INT:
                        new.ClearField("i")
                        new.ints.extend(numbers if new.type == new.INTS else [])
                    (old or node.attribute.add()).CopyFrom(new)
    return proto.SerializeToString()


def imports_whole_or_is_refused(content):
    try:
        module = import_onnx(content)
    except UnspoolError:
        return False
    assert parse_mlir(print_mlir(module), "mutant").is_structurally_equivalent(module)
    export_onnx(module)
    return True


def test_mutated_models_import_whole_or_are_refused():
    rng, models = random.Random(0), list(one_node_test_per_op().values())
    outcomes = [imports_whole_or_is_refused(mutated(rng.choice(models), rng)) for _ in range(600)]
    assert 100 < sum(outcomes) < 550
