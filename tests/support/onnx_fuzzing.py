"""Damages ONNX files at random: their bytes, or one field at any depth, so that the file still parses."""

import random
from collections import Counter

import numpy as np

import lanewise as lw

from .onnx_examples import F32, X, merge_model
from .onnx_files import code_of, external, field, graph_of, model_of, node, tensor_of, varint

INTEGERS = (*range(-2, 26), 127, 128, 1000, 2**16, 2**20, 2**28, 2**31 - 1, 2**31, 2**32, 2**40, 2**63 - 1, -(2**63))
REALS = (0.0, -1.0, 0.5, 1e-30, 1e4, 1e9, 3e38, float("inf"), float("nan"))
TEXTS = ("", "x", "y", "w", "Add", "Concat", "Resize", "Constant", "axis", "value", "..", "-1", "9" * 30, b"\xff\0")


def sound_models():
    """Between them they have every kind of field that is read. External data is in "data", which holds X."""
    pooling = [
        node("MaxPool", ["x"], ["pooled"], kernel_shape=[2, 2], pads=[0, 1, 0, 1], strides=[1, 2], auto_pad="NOTSET"),
        node("Constant", [], ["scales"], value_floats=[1.0, 1.0, 2.0, 1.5]),
        node("Resize", ["pooled", "", "scales"], ["large"], mode="cubic", cubic_coeff_a=-0.5),
        node("Constant", [], ["shape"], value=np.int64([2, -1])),
        node("Reshape", ["large", "shape"], ["y"]),
    ]
    weights = {
        "w": external(F32, X.shape, location="data", offset=0, length=X.nbytes),
        "q": tensor_of("int8", [6], field(5, b"".join(map(varint, range(-3, 3))))),
        "scale": tensor_of(F32, [], field(4, 0.5)),
        "half": tensor_of("bfloat16", [1], field(5, 0x3F80)),
        "at": tensor_of("int64", [2], field(7, [0, -1])),
    }
    weighted = [
        node("DequantizeLinear", ["q", "scale"], ["a"]),
        node("Cast", ["half"], ["b"], to=code_of(F32)),
        node("Sum", ["x", "w", "a", "b"], ["sum"]),
        node("Gather", ["sum", "at"], ["y"], axis=1),
    ]
    layers = [
        node("Conv", ["x", "w", "b"], ["a"], group=3, pads=[0, 1, 1, 1], strides=[1, 2], dilations=[2, 1]),
        node("BatchNormalization", ["a", "b", "b", "b", "b"], ["normal"], epsilon=0.01),
        node("ReduceMean", ["normal", "axes"], ["mean"], keepdims=1),
        node("Flatten", ["mean"], ["flat"], axis=1),
        node("Gemm", ["flat", "m", "b"], ["scores"], transB=1, alpha=0.5),
        node("MatMul", ["scores", "m"], ["y"]),
    ]
    ones = {name: np.ones(shape, F32) for name, shape in {"w": (3, 1, 2, 2), "b": 3, "m": (3, 3)}.items()}
    branching = [node("If", ["x"], ["y"], then_branch=graph_of([node("Neg", ["x"], ["y"])], {}))]
    return [
        merge_model(),
        model_of(pooling, {"x": X}, outputs={"y": (F32, [2, None])}),
        model_of(weighted, {"x": X, "scale": (F32, [])}, weights) + field(14, field(1, "key") + field(2, "value")),
        model_of(layers, {"x": X}, ones | {"axes": np.int64([2, 3])}),
        model_of(branching, {"x": X}),
    ]


def fields_of(data):
    """Numbers and values as `field` takes them, or None if the bytes are not such a message."""
    remaining, found = iter(data), []

    def integer(first):
        return first if first < 128 else first - 128 + 128 * integer(next(remaining))

    try:
        for byte in remaining:
            number, encoding = divmod(integer(byte), 8)
            if encoding == 0:
                value = integer(next(remaining))
            elif encoding == 2:
                value = bytes([next(remaining) for _ in range(integer(next(remaining)))])
            elif encoding == 5:
                value = np.frombuffer(bytes([next(remaining) for _ in range(4)]), F32)[0]
            else:
                return None
            found.append((number, value))
    except StopIteration:
        return None
    return found if all(number for number, _ in found) else None


def with_a_field_changed(dice, fields):
    # Long fields hold more that can be wrong.
    (at,) = dice.choices(range(len(fields)), [len(field(*each)) for each in fields])
    number, value = fields[at]
    if isinstance(value, bytes) and (inner := fields_of(value)) and dice.random() < 0.95:
        changed = [(number, with_a_field_changed(dice, inner))]
    elif dice.random() < 0.3:
        anything = dice.choice(dice.choice((INTEGERS, REALS, TEXTS)))
        changed = dice.choice([[], [fields[at]] * 2, [(dice.randint(1, 21), value)], [(number, anything)]])
    elif isinstance(value, bytes) and value and len(value) % 8 == 0:  # perhaps raw elements
        elements = np.frombuffer(value, np.int64).copy()
        elements[dice.randrange(len(elements))] = dice.choice(INTEGERS)
        changed = [(number, elements.tobytes())]
    else:
        changed = [(number, dice.choice({int: INTEGERS, F32: REALS, bytes: TEXTS}[type(value)]))]
    return b"".join(field(*each) for each in (*fields[:at], *changed, *fields[at + 1 :]))


def damaged(dice, data):
    for _ in range(dice.choice((1, 1, 1, 2, 4))):
        if dice.random() < 0.75 and (fields := fields_of(data)):
            data = with_a_field_changed(dice, fields)
        else:
            at, removed, added = dice.randint(0, len(data)), *dice.choice([(1, 1), (1, 1), (0, 1), (1, 0), (8, 8)])
            data = data[:at] + dice.randbytes(added) + data[at + removed :]
    return data


def fuzz(folder, seed, count):
    """Counts the outcomes of loading damaged files. After any error but the two clear ones, the file is in `folder`."""
    dice, models, outcomes = random.Random(seed), sound_models(), Counter()
    (folder / "data").write_bytes(X.tobytes())
    for _ in range(count):
        (folder / "model.onnx").write_bytes(damaged(dice, dice.choice(models)))
        try:
            lw.onnx.load(folder / "model.onnx")
            outcomes["loaded"] += 1
        except (ValueError, NotImplementedError) as error:
            assert len(str(error)) < 5000
            outcomes[type(error).__name__] += 1
    return outcomes
