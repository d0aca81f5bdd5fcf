"""k-means with 100 clusters on MNIST, beside scikit-learn.

Times are of fitting alone. Inertia is for pixels divided by 255.
"""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans, MiniBatchKMeans

from benchmarks.harness import Row, schuss, shared_data
from benchmarks.images import read_digits

PACKAGES = ("scikit-learn",)


def run(scratch: Path) -> Iterator[Row]:
    folder = shared_data("mnist")
    x = read_digits(folder)[0].reshape(-1, 784).astype(np.float32) / 255
    command = ("train", folder, "--model", "kmeans", "--clusters", 100, "--scale", "none", "--json")
    for peer, rounds in ((MiniBatchKMeans, 3), (KMeans, 1)):
        results = []
        for seed in range(1, rounds + 1):
            ours = schuss(*command, "--seed", seed).json
            start = time.perf_counter()
            inertia = peer(100, n_init=1, random_state=seed).fit(x).inertia_ / len(x)
            seconds = time.perf_counter() - start
            results.append(
                (ours["train_seconds"], ours["train"]["inertia"] / 255**2, seconds, inertia)
            )
        our_seconds, our_inertia, seconds, inertia = np.median(results, axis=0)
        notes = f"inertia {our_inertia:.2f} against {inertia:.2f}"
        yield Row("default options", our_seconds, peer.__name__, seconds, "s", notes)
