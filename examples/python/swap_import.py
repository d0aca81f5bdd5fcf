"""A scikit-learn script with one import changed. The features need no scaling."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score

from schuss import SGDClassifier  # was: from sklearn.linear_model import SGDClassifier

X, y = load_breast_cancer(return_X_y=True)
scores = cross_val_score(SGDClassifier(loss="log_loss", random_state=0), X, y)
print(f"accuracy {scores.mean():.3f}")
