"""What a model says of itself, and ONNX Runtime's interface to it."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanewise as lw
import lanewise.onnx as ort
from support import networks
from support.arrays import assert_same
from support.onnx_examples import F32, X
from support.onnx_files import entries, field, model_of, node
from support.processes import run_python

NODES = [
    node("Mul", ["pixels:0", "gain"], ["scaled"]),
    node("Add", ["scaled", "shift"], ["sum"]),
    node("ArgMax", ["sum"], ["labels"], axis=1, keepdims=0),
    node("ReduceMax", ["sum"], ["peak"], keepdims=0),
]
INPUTS = {"pixels:0": (F32, ["batch", 3, None, 6]), "gain": (F32, []), "shift": (F32, [6])}
OUTPUTS = {"sum": (F32, ["batch", 3, None, 6]), "labels": (np.int64, ["batch", None, 6]), "peak": (F32, [])}
ABOUT = field(2, "maker") + field(4, "org.example") + field(5, 7) + field(6, "It adds.")
MODEL = model_of(NODES, INPUTS, {"gain": F32(2)}, OUTPUTS) + ABOUT + entries(14, {"names": "a\né", "stride": 32})
FEED = {"pixels:0": X, "shift": np.arange(6, dtype=F32)}
SUM = 2 * X + FEED["shift"]


@pytest.fixture(params=["lanewise", pytest.param("onnxruntime", marks=pytest.mark.peers)])
def runtime(request):
    """So that what is expected here is known to be ONNX Runtime's behaviour."""
    return ort if request.param == "lanewise" else pytest.importorskip("onnxruntime")


def test_a_model_lists_its_inputs_outputs_and_metadata():
    loaded = lw.onnx.load(MODEL)
    for model in loaded, pickle.loads(pickle.dumps(loaded)):
        assert [(each.name, each.shape, each.dtype) for each in (*model.inputs, *model.outputs)] == [
            ("pixels:0", ("batch", 3, None, 6), F32),
            ("shift", (6,), F32),
            *((name, tuple(shape), dtype) for name, (dtype, shape) in OUTPUTS.items()),
        ]
        model.metadata.clear()
        assert model.metadata == {"names": "a\né", "stride": "32"}


def test_an_output_that_is_not_declared_has_a_type_and_no_shape():
    (output,) = lw.onnx.load(model_of([node("IsNaN", ["x"], ["y"])], {"x": X})).outputs
    assert (output.shape, output.dtype) == (None, bool)


def test_a_session_describes_the_model(runtime):
    session = runtime.InferenceSession(MODEL)
    assert [(each.name, each.shape, each.type) for each in session.get_inputs()] == [
        ("pixels:0", ["batch", 3, None, 6], "tensor(float)"),
        ("shift", [6], "tensor(float)"),
    ]
    assert [(each.name, len(each.shape), each.type) for each in session.get_outputs()] == [
        ("sum", 4, "tensor(float)"),
        ("labels", 3, "tensor(int64)"),
        ("peak", 0, "tensor(float)"),
    ]
    assert [each.name for each in session.get_overridable_initializers()] == ["gain"]
    about = session.get_modelmeta()
    assert about.custom_metadata_map == {"names": "a\né", "stride": "32"}
    assert (about.producer_name, about.graph_name, about.domain) == ("maker", "test", "org.example")
    assert (about.version, about.description) == (7, "It adds.")
    assert (session.get_providers(), runtime.get_device()) == (["CPUExecutionProvider"], "CPU")
    assert "CPUExecutionProvider" in runtime.get_available_providers()


def test_run_gives_a_list_of_new_arrays_in_the_order_asked_for(runtime):
    session, want = runtime.InferenceSession(MODEL), {"sum": SUM, "labels": SUM.argmax(1), "peak": np.array(SUM.max())}
    first = session.run(None, FEED)
    for names in None, [], ["peak", "sum"], ("labels",):
        results = session.run(names, FEED, runtime.RunOptions())
        assert type(results) is list
        for got, name in zip(results, names or want, strict=True):
            assert type(got) is np.ndarray
            assert_same(got, want[name])
    fed = session.run(output_names=["sum"], input_feed=FEED | {"gain": np.array(0, F32), "shift": [1.0] * 6})
    assert_same(fed[0], np.ones_like(X))
    assert_same(first[0], SUM)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_options_and_providers_are_taken_as_scripts_give_them(runtime, tmp_path):
    options, path = runtime.SessionOptions(), tmp_path / "model.onnx"
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.execution_mode = runtime.ExecutionMode.ORT_PARALLEL
    options.intra_op_num_threads, options.enable_cpu_mem_arena, options.logid = 1, False, "mine"
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"
    runtime.set_default_logger_severity(3)
    path.write_bytes(MODEL)
    providers = [("CUDAExecutionProvider", {"device_id": 0}), "CPUExecutionProvider"]
    for source in path, str(path):
        session = runtime.InferenceSession(source, sess_options=options, providers=providers)
        session.set_providers(["CPUExecutionProvider"])
        assert session.get_session_options().intra_op_num_threads == 1
        assert_same(session.run(["sum"], FEED)[0], SUM)


@pytest.mark.parametrize(
    ("names", "feed", "error", "message"),
    [
        (["total"], FEED, ValueError, "outputs.*'total'"),
        ("sum", FEED, TypeError, "output_names must be a list"),
        (None, [X], TypeError, "input_feed must be a dict"),
        (None, {"pixels:0": X}, ValueError, "inputs.*shift"),
        (None, FEED | {"out": X}, ValueError, "inputs.*'out'"),
        (None, FEED | {"pixels:0": X[:, :2]}, ValueError, "'pixels:0'.*shape"),
        (None, FEED | {"pixels:0": X.astype(np.float64)}, TypeError, "'pixels:0'.*float64"),
    ],
)
def test_a_bad_run_names_its_cause(names, feed, error, message):
    with pytest.raises(error, match=message):
        ort.InferenceSession(MODEL).run(names, feed)


def test_threads_may_share_a_session_across_shapes():
    weights = networks.weights_of()
    session = ort.InferenceSession(networks.network(weights))
    pictures = [np.random.default_rng(size).random((1, 3, 8 + size % 12, 9), F32) for size in range(48)]
    with ThreadPoolExecutor(4) as pool:
        for x, (got,) in zip(pictures, pool.map(lambda x: session.run(None, {"x": x}), pictures)):
            networks.assert_close(got, networks.reference(weights, x))


def test_a_session_keeps_to_its_own_number_of_threads():
    data = model_of([node("Erf", ["x"], ["y"])], {"x": (F32, None)})
    code = f"""
        import os, numpy as np, lanewise as lw, lanewise.onnx as ort
        x, started = np.ones((2000, 2000), "f4"), [len(os.listdir("/proc/self/task"))]
        for count in 1, 2, 0:
            options = ort.SessionOptions()
            options.intra_op_num_threads = count
            ort.InferenceSession({data!r}, options).run([], dict(x=x))
            started.append(len(os.listdir("/proc/self/task")))
        print(*[count - started[0] for count in started[1:]], lw.get_num_threads())
    """
    first, second, third, setting = map(int, run_python(code, LANEWISE_NUM_THREADS="4").split())
    assert (first, setting) == (0, 4)
    assert 1 <= second <= third <= 3
