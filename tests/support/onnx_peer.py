"""ONNX Runtime's Resize."""

import numpy as np


def resize(planes, size=None, scale=None, coordinates="half_pixel", **attributes):
    """Of the last two axes of an (N, C, H, W) array, in float32."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    target = np.array([1, 1, *scale], np.float32) if scale else np.array([*planes.shape[:2], *size])
    inputs = ["x", "", "target"] if scale else ["x", "", "", "target"]
    node = helper.make_node("Resize", inputs, ["y"], coordinate_transformation_mode=coordinates, **attributes)
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in "xy"]
    graph = helper.make_graph([node], "resize", *ends, [numpy_helper.from_array(target, "target")])
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {"x": planes.astype(np.float32)})[0]
