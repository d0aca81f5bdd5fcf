"""A convolutional network on 8x8 digits."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import schuss

digits = load_digits()
X, X_test, y, y_test = train_test_split(digits.images, digits.target, random_state=0)
layers = ["conv(16,3,pad=1)", "relu", "maxpool(2)", "dense(64)", "relu", "dense(10)"]
network = schuss.NetClassifier(layers, epochs=10, random_state=0).fit(X, y)
print(f"accuracy {network.score(X_test, y_test):.3f}")
