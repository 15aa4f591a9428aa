"""Save a photograph as a .npy file, and print the class that torch's ResNet-18 gives it. Nothing here uses lanewise.

usage: python -m tools.classify_by_torch PHOTOGRAPH.npy
"""

import sys

import numpy as np
import skimage.data
import torch
from benchmarks.networks import RESNET18
from benchmarks.networks.definitions import module_of

if __name__ == "__main__":
    np.save(sys.argv[1], skimage.data.coffee())
    scores = module_of(RESNET18)(torch.from_numpy(RESNET18.input("coffee")))
    print(int(scores.argmax()))
