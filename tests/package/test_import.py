"""`import lanewise` loads the whole library, and no optional package."""

from support.processes import run_python


def test_import_loads_no_optional_package():
    code = """
        import sys, lanewise
        heavy = ("torch", "onnx", "PIL", "ml_dtypes", "logging", "lanewise._reference", "argparse")
        print([name for name in heavy if name in sys.modules], [name for name in sys.modules if "onnx" in name])
    """
    assert run_python(code) == "[] []"


def test_nothing_is_imported_on_first_use():
    """A child that is forked during another thread's import would wait for that import for ever."""
    code = """
        import sys, numpy as np, lanewise as lw
        loaded, x = set(sys.modules), np.ones((4, 4), np.float32)
        lw.fuse(lambda x: lw.avg_pool_backward(lw.resize(x, 2, layout="hw"), (4, 4), 2, layout="hw") + x.sum())(x)
        print(set(lw.__all__) - set(vars(lw)), {name for name in set(sys.modules) - loaded if "numpy" not in name})
    """
    assert run_python(code) == "set() set()"
