"""usage: first_result MODULE THREADS MODEL HEIGHT WIDTH

Prints the seconds from before the imports to a model's first result, and the process's peak memory in bytes.
"""

import re
import sys
import time
from importlib import import_module

if __name__ == "__main__":
    module, threads, file, height, width = sys.argv[1:]
    start = time.perf_counter()
    numpy, engine = import_module("numpy"), import_module(module)
    options = engine.SessionOptions()
    options.intra_op_num_threads = int(threads)
    session = engine.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    session.run(None, {session.get_inputs()[0].name: numpy.ones((1, 3, int(height), int(width)), "float32")})
    seconds = time.perf_counter() - start
    with open("/proc/self/status") as status:  # getrusage would count the parent's peak too
        (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", status.read())
    print([seconds, 1024 * int(kilobytes)])
