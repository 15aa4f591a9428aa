"""usage: read_pages MODULE THREADS

Prints the seconds that RapidOCR takes to load its models and read six pages, and the lines of each page.
"""

import json
import sys
import time
from importlib import import_module

import cv2  # noqa: F401 - RapidOCR needs it with either engine, so it is not timed

from ..networks.photographs import PAGE_SIZES, page

if __name__ == "__main__":
    module, threads = sys.argv[1:]
    pages = [page(size, seed) for seed, size in enumerate(PAGE_SIZES)]
    start = time.perf_counter()
    sys.modules["onnxruntime"] = import_module(module)
    read = import_module("rapidocr_onnxruntime").RapidOCR(intra_op_num_threads=int(threads))
    lines = [[text for _, text, _ in read(pixels)[0]] for pixels in pages]
    print(json.dumps([time.perf_counter() - start, lines]))
