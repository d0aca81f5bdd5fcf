"""A study. As the last line of a notebook's cell, `result` shows its whole report."""

from sklearn.datasets import load_digits

import schuss

X, y = load_digits(return_X_y=True)
result = schuss.study(
    X[::2], y[::2], test=(X[1::2], y[1::2]), model="logistic", vary={"batch_size": [1, 32, "full"]}
)
print(result)
print(f"accuracy {result.runs['test.accuracy'].max():.3f}")
