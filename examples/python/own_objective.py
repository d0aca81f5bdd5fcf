"""An objective of your own: the line that 90% of the points lie under."""

import numpy as np
from numpy.typing import NDArray

import schuss

random = np.random.default_rng(0)
X = np.column_stack([random.random(5000), np.ones(5000)])
y = 2 * X[:, 0] + random.normal(size=5000)


def pinball(w: NDArray[np.float32], rows: NDArray[np.intp]) -> tuple[float, NDArray[np.float64]]:
    errors = y[rows] - X[rows] @ w
    slopes = np.where(errors > 0, 0.9, -0.1)
    return float(np.mean(slopes * errors)), -slopes @ X[rows] / len(rows)


assert schuss.check_gradient(pinball, np.zeros(2), len(y)).error < 0.01
line = schuss.minimize(pinball, np.zeros(2), len(y), optimizer="adam", schedule="cosine").weights
print(f"share {np.mean(y < X @ line):.3f}")
