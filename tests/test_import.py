"""`import lanewise` is quick, and leaves the rest until it is used."""

import pytest

from support.processes import run_python


@pytest.mark.slow
def test_import_takes_under_50_ms_beyond_numpy(tmp_path):
    code = "import numpy, time; started = time.thread_time(); import lanewise; print(time.thread_time() - started)"
    compiled = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(tmp_path)}
    assert min(float(run_python(code, **compiled)) for _ in range(6)) < 0.05


def test_import_loads_nothing_heavy():
    code = """
        import sys, lanewise
        heavy = ("torch", "onnx", "PIL", "ml_dtypes", "logging", "lanewise._reference", "lanewise._graph", "argparse")
        heavy += ("lanewise._primitives.resize",)
        print([name for name in heavy if name in sys.modules], [name for name in sys.modules if "onnx" in name])
    """
    assert run_python(code) == "[] []"


def test_names_that_load_on_first_use_are_listed_before_it():
    assert run_python("import lanewise; print(set(lanewise.__all__) - set(dir(lanewise)))") == "set()"


@pytest.mark.parametrize("name", ["resize", "max_pool_backward", "fuse"])
def test_a_fork_during_another_threads_first_use_can_use_the_name_too(name):
    code = f"""
        import os, signal, sys, threading, time, warnings, lanewise
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking beside a thread
        loading = threading.Event()

        def pause_in_the_first_import(event, arguments):
            if event == "import" and not loading.is_set():
                loading.set()
                time.sleep(0.2)

        sys.addaudithook(pause_in_the_first_import)
        threading.Thread(target=lambda: lanewise.{name}).start()
        loading.wait()
        if os.fork() == 0:
            signal.alarm(10)
            lanewise.{name}
            os._exit(0)
        print(os.wait()[1])
    """
    assert run_python(code) == "0"
