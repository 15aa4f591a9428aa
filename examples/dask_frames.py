"""A video's frames are preprocessed by Dask worker processes. The plan is pickled, and each worker dispatches anew."""

import dask.array as da
import numpy as np
import skimage.data
from dask.distributed import Client, LocalCluster

import lanewise as lw
from lanewise import ops

FRAMES, BATCH = 32, 8


def main():
    photograph = skimage.data.rocket()
    frames = np.stack([photograph[60:300, 8 * i : 8 * i + 320] for i in range(FRAMES)])  # a slow pan

    batch = lw.Spec((BATCH, *frames.shape[1:]), np.uint8)
    options = {"layout": "nhwc", "out_layout": "nchw", "fit": "pad", "post_ops": [ops.div(255)], "dtype": np.float16}
    preprocess = lw.plan(lw.resize, batch, (224, 224), **options)
    result = preprocess.descriptor.result
    tensors = da.from_array(frames, chunks=batch.shape).map_blocks(
        preprocess, chunks=result.shape, meta=np.empty((0,) * 4, result.dtype)
    )

    # Every port is a free one on the loopback interface. Workers get OMP_NUM_THREADS=1, which lanewise follows.
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster):
        computed = tensors.compute()

    lw.set_num_threads(1)
    np.testing.assert_array_equal(computed, lw.resize(frames, (224, 224), **options))
    print(f"2 workers made {computed.dtype}{list(computed.shape)}, the same as one thread does")


if __name__ == "__main__":
    main()
