"""Print the path of a network's ONNX file, which is exported first unless the cache has it."""

import argparse

from . import EXPORTS, FAMILIES, NETWORKS

if __name__ == "__main__":
    by_name = {network.name: network for network in (*NETWORKS, *FAMILIES)}
    parser = argparse.ArgumentParser("python -m benchmarks.networks", description=__doc__)
    parser.add_argument("name", choices=by_name)
    parser.add_argument("--export", default=EXPORTS[0], choices=EXPORTS, help="which of torch's spellings")
    args = parser.parse_args()
    print(by_name[args.name].file(args.export))
