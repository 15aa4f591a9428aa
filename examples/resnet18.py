"""Pretrained ResNet-18, with its preprocessing and both of its poolings done by lanewise in float16.

torch does the convolutions. The same network is also run by torch alone, and must give the same top class.
"""

import argparse
import sys

import numpy as np
import skimage.data
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional

import lanewise as lw
from lanewise import ops

MODEL = "timm/resnet18.a1_in1k"
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)


def resnet18(weights, x, max_pool, global_average):
    def layer(x, convolution, norm, stride):
        kernel = weights[f"{convolution}.weight"]
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        return functional.batch_norm(
            x, *(weights[f"{norm}.{p}"] for p in ("running_mean", "running_var", "weight", "bias"))
        )

    x = max_pool(layer(x.contiguous(memory_format=torch.channels_last), "conv1", "bn1", 2).relu())
    for block in (f"layer{stage}.{index}" for stage in (1, 2, 3, 4) for index in (0, 1)):
        stride = 2 if f"{block}.downsample.0.weight" in weights else 1
        y = layer(x, f"{block}.conv1", f"{block}.bn1", stride).relu()
        shortcut = x if stride == 1 else layer(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = (layer(y, f"{block}.conv2", f"{block}.bn2", 1) + shortcut).relu()
    return functional.linear(global_average(x).flatten(1), weights["fc.weight"], weights["fc.bias"])[0].softmax(0)


def by_torch(weights, square):
    x = torch.tensor(square).permute(2, 0, 1)[None] / 255
    x = functional.interpolate(x, 224, mode="bicubic", antialias=True)
    x = (x - torch.tensor(MEAN)[:, None, None]) / torch.tensor(STD)[:, None, None]
    return resnet18(weights, x, torch.nn.MaxPool2d(3, 2, 1), torch.nn.AdaptiveAvgPool2d(1))


def by_lanewise(weights, square, activations):
    """Leaves the source and the result of each pooling in `activations`."""

    def pooling(function, *arguments):
        def pool(x):
            plan = lw.plan(function, x := x.half(), *arguments, layout="nchw")
            print(f"{function.__name__} of float16{list(x.shape)} runs on {plan.implementation}")
            result = torch.from_numpy(plan(x))
            activations[function.__name__] = x.permute(0, 2, 3, 1).numpy()
            activations[f"{function.__name__}_result"] = result.permute(0, 2, 3, 1).numpy()
            return result.float()

        return pool

    normalise = [ops.div(255), ops.sub(MEAN, axis="c"), ops.div(STD, axis="c")]
    sampling = {"mode": "bicubic", "antialias": True, "like": "torch"}
    x = lw.resize(square, 224, layout="hwc", out_layout="nchw", **sampling, post_ops=normalise, dtype=np.float16)
    return resnet18(
        weights, torch.from_numpy(x).float(), pooling(lw.max_pool, 3, 2, 1), pooling(lw.adaptive_avg_pool, 1)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", help="write each pooling's source and result, in nhwc, to this .npz file")
    arguments = parser.parse_args()
    weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
    square, activations = skimage.data.coffee()[:, 100:500], {}

    ours, theirs = by_lanewise(weights, square, activations), by_torch(weights, square)
    for name, probabilities in ("lanewise", ours), ("torch", theirs):
        print(f"{name}: ImageNet class {probabilities.argmax()} with probability {probabilities.max():.4f}")
    if arguments.save:
        np.savez(arguments.save, **activations)
    if ours.argmax() != theirs.argmax():
        sys.exit("The top classes differ")


if __name__ == "__main__":
    main()
