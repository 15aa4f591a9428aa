"""`run`: an ONNX model on given or random input, with its times."""

import argparse
import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import lanewise
from lanewise._core.types import FLOATS, Array
from lanewise._graph.trees import listed

_MOST_RUNS, _ENOUGH_SECONDS = 20, 1.0
_OPEN_LENGTH = 224  # of random input, along an axis that the model leaves open, other than the first


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="an ONNX file")
    parser.add_argument("inputs", type=Path, nargs="*", metavar="INPUT.npy", help="one for each input, in order")
    parser.add_argument("--precision", default="float32", help="float32 or float16")
    parser.add_argument("--threads", type=int, help="by default, one for each CPU")
    parser.add_argument("--profile", action="store_true", help="also time each partition")
    parser.add_argument("--json", action="store_true", help="print JSON in place of the text")


def _random(port: Any) -> Array:
    """Floats and bytes are noise. Other integers may be indices, so they are 0."""
    if port.shape is None:
        raise ValueError(f"the model does not declare the shape of input {port.name!r}; give an INPUT.npy for it")
    shape = [length if type(length) is int else _OPEN_LENGTH if axis else 1 for axis, length in enumerate(port.shape)]
    noise = np.random.default_rng(0).random(shape, np.float32)
    return np.asarray(noise * (1 if port.dtype.name in FLOATS else 127 if port.dtype.itemsize == 1 else 0), port.dtype)


def _read(path: Path) -> Array:
    with open(path, "rb") as file:
        try:
            array: Array = np.lib.format.read_array(file)
        except ValueError as error:
            raise ValueError(f"{path} must be an array that numpy.save wrote: {error}") from None
    return array


def _timed(function: Any, *args: Any, **kwargs: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(*args, **kwargs), time.perf_counter() - start


def _described(ports: Any, arrays: Any) -> list[dict[str, Any]]:
    return [{"name": port.name, "shape": x.shape, "dtype": x.dtype.name} for port, x in zip(ports, arrays)]


def run(options: argparse.Namespace) -> str:
    if options.threads is not None:
        lanewise.set_num_threads(options.threads)
    model, load_seconds = _timed(lanewise.onnx.load, options.model, precision=options.precision)
    arrays = list(map(_read, options.inputs)) or list(map(_random, model.inputs))
    results, first_seconds = _timed(model, *arrays)
    times = [_timed(model, *arrays)[1]]
    while len(times) < _MOST_RUNS and sum(times) < _ENOUGH_SECONDS:
        times.append(_timed(model, *arrays)[1])
    report = {
        "isa": lanewise.cpu().isa,
        "threads": lanewise.get_num_threads(),
        "precision": options.precision.lower(),
        "inputs": _described(model.inputs, arrays),
        "outputs": _described(model.outputs, listed(results)),
        "load_seconds": load_seconds,
        "first_run_seconds": first_seconds,
        "run_seconds": min(times),
    }
    profile = model.profile(*arrays) if options.profile else None
    if options.json:
        return json.dumps(report if profile is None else report | {"profile": list(map(asdict, profile))}, indent=1)
    return _as_text(report, len(times)) + ("" if profile is None else f"\n\n{profile}")


def _as_text(report: dict[str, Any], runs: int) -> str:
    lines = [f"tier {report['isa']}, threads {report['threads']}, precision {report['precision']}"]
    for kind in "input", "output":
        lines += [f"{kind:<10}{each['name']}: {each['dtype']} {each['shape']}" for each in report[f"{kind}s"]]
    lines.append(f"load      {report['load_seconds'] * 1000:.1f} ms")
    lines.append(f"first run {report['first_run_seconds'] * 1000:.1f} ms, which packs the weights")
    lines.append(f"run       {report['run_seconds'] * 1000:.2f} ms, the best of {runs}")
    return "\n".join(lines)
