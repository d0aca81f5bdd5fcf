"""The networks' estimators, and MiniBatchKMeans, against scikit-learn's."""

import numpy as np
import pytest
from sklearn import cluster, neural_network
from sklearn.datasets import load_digits, load_wine, make_blobs

import schuss

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def twin_of(ours, X, y, **settings):
    """scikit-learn's network at the same weights."""
    theirs = getattr(neural_network, type(ours).__name__)(**settings).fit(X, y)
    theirs.coefs_ = [weights.copy() for weights in ours.coefs_]
    theirs.intercepts_ = [biases.copy() for biases in ours.intercepts_]
    return theirs


@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic", "identity"])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_weights_and_losses_mean_what_they_do_in_scikit_learn(classes, activation):
    X, y = load_wine(return_X_y=True)
    y = np.minimum(y, classes - 1) if classes else 50 * X[:, 0] + y
    settings = {"hidden_layer_sizes": (7, 5), "activation": activation, "alpha": 2, "max_iter": 1}
    kind = schuss.MLPClassifier if classes else schuss.MLPRegressor
    ours = kind(**settings, random_state=0).set_params(max_iter=20).fit(X, y)
    theirs = twin_of(ours, X, y, **settings)
    answer = "predict_proba" if classes else "predict"
    np.testing.assert_allclose(getattr(ours, answer)(X), getattr(theirs, answer)(X), rtol=1e-3)
    for name in ("n_layers_", "n_outputs_", "out_activation_"):
        assert getattr(ours, name) == getattr(theirs, name)
    for model in (ours, theirs):
        model.set_params(warm_start=True, max_iter=1, learning_rate_init=1e-12)
        model.fit(X, y, sample_weight=1 + np.arange(len(y)) % 3)
    assert ours.loss_ == pytest.approx(theirs.loss_, rel=1e-3)
    assert (len(ours.loss_curve_), ours.n_iter_, ours.t_) == (21, 1, 21 * len(y))


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_weights_from_scikit_learn_give_its_answers(classes):
    X, y = make_blobs(90, 4, random_state=0)
    y = np.minimum(y, classes - 1) if classes else 50 * X[:, 0] + 100
    name = "MLPClassifier" if classes else "MLPRegressor"
    ours, theirs = (
        getattr(package, name)(hidden_layer_sizes=(6, 3), max_iter=5, random_state=0).fit(X, y)
        for package in (schuss, neural_network)
    )
    ours.coefs_, ours.intercepts_ = theirs.coefs_, theirs.intercepts_
    answer = "predict_proba" if classes else "predict"
    np.testing.assert_allclose(getattr(ours, answer)(X), getattr(theirs, answer)(X), atol=1e-4)
    with pytest.raises(ValueError, match=r"coefs_\[0\] must have the shape \(4, 6\)"):
        ours.coefs_ = [weights.T for weights in theirs.coefs_]


@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("classes", [2, 3])
def test_partial_fit_makes_the_updates_of_scikit_learn(classes, solver):
    X, y = make_blobs(90, centers=classes, cluster_std=4, random_state=0)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    settings = {"solver": solver, "alpha": 0.5, "shuffle": False, "hidden_layer_sizes": 8}
    # Both take one step that moves nothing, from the same weights.
    ours = schuss.MLPClassifier(**settings, learning_rate_init=1e-30, random_state=0)
    ours.partial_fit(X[:1], y[:1], classes=range(classes))
    theirs = neural_network.MLPClassifier(**settings, learning_rate_init=1e-30)
    theirs.partial_fit(X[:1], y[:1], classes=range(classes))
    for mine, other in zip(
        ours.coefs_ + ours.intercepts_, theirs.coefs_ + theirs.intercepts_, strict=True
    ):
        other[...] = mine
    del theirs._optimizer
    theirs.partial_fit(X[:1], y[:1])
    ours.set_params(learning_rate_init=0.01)
    for velocity in getattr(theirs._optimizer, "velocities", []):
        velocity *= 0.01 / 1e-30  # It has the rate multiplied in.
    theirs._optimizer.learning_rate = theirs._optimizer.learning_rate_init = 0.01
    for part in np.split(np.arange(90), [30, 31, 50]):
        ours.partial_fit(X[part], y[part])
        theirs.partial_fit(X[part], y[part])
    np.testing.assert_allclose(ours.coefs_[0], theirs.coefs_[0], atol=1e-4)


@pytest.mark.parametrize("kind", [schuss.MLPClassifier, schuss.MLPRegressor])
def test_a_weight_is_the_same_as_repeated_rows_in_one_batch(kind):
    X, y = load_wine(return_X_y=True)
    X, y, weights = X[::3], y[::3], 1 + np.arange(60) % 3
    model = kind(solver="sgd", learning_rate_init=0.01, max_iter=30, alpha=1, random_state=0)
    answer = "predict_proba" if kind is schuss.MLPClassifier else "predict"
    weighted = getattr(model.fit(X, y, sample_weight=weights), answer)(X)
    repeated = getattr(model.fit(X.repeat(weights, axis=0), y.repeat(weights)), answer)(X)
    np.testing.assert_allclose(weighted, repeated, atol=1e-4)


def test_a_net_classifier_is_the_same_as_train():
    X, y = load_wine(return_X_y=True)
    options = {"validation": 0.3, "epochs": 30, "label_smoothing": 0.2}
    network = schuss.NetClassifier(options=options, random_state=4).fit(X, y)
    trained = schuss.train(X, y, model="mlp", seed=4, **options)
    np.testing.assert_array_equal(network.model_.predict_proba(X), trained.predict_proba(X))


def test_early_stopping_keeps_the_best_epoch():
    X, y = load_wine(return_X_y=True)
    models = []
    ours = schuss.MLPClassifier(early_stopping=True, validation_fraction=0.3, random_state=0)
    ours.fit(X, y, callbacks=lambda epoch: models.append(epoch.model))
    best = int(np.argmax(ours.validation_scores_))
    assert ours.n_iter_ == best + 12
    np.testing.assert_allclose(ours.predict_proba(X), models[best].predict_proba(X), rtol=1e-6)


def test_a_net_classifier_takes_images_and_goes_on_learning():
    random = np.random.default_rng(0)
    y = np.arange(300) % 3
    images = random.integers(0, 120, (300, 12, 12), dtype=np.uint8)
    for image, label in zip(images, y, strict=True):
        image[4 * label : 4 * label + 4, 2:8] += 100
    layers = ["conv(4,3)", "batchnorm", "relu", "maxpool(2)", "dense(3)"]
    network = schuss.NetClassifier(layers, warm_start=True, random_state=0).fit(images, y)
    first_loss = network.history_[0]["loss"]
    assert network.score(images.astype(np.float64)[:, None], y) > 0.98
    assert network.fit(images, y).history_[0]["loss"] < first_loss
    streamed = schuss.NetClassifier(lr=0.01, random_state=0)
    for part in np.split(np.arange(300), 10):
        streamed.partial_fit(images[part], y[part], classes=[0, 1, 2])
    assert streamed.score(images, y) > 0.98


def test_partial_fit_on_images_bears_a_high_rate_and_shifts_nothing():
    digits = load_digits()
    images, y = digits.images.repeat(3, 1).repeat(3, 2), digits.target

    def streamed(**settings):
        model = schuss.NetClassifier(random_state=0, **settings)
        for part in np.split(np.arange(1000), 20):
            model.partial_fit(images[part], y[part], classes=range(10))
        return model.predict_proba(images[1000:])

    assert np.mean(streamed(lr=0.02).argmax(1) == y[1000:]) > 0.85
    assert np.array_equal(streamed(), streamed(options={"shift": 0}))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"tol": 1e-3},
        {"init": "random", "n_init": 30},
        {"init_size": 99},
        {"init": lambda X, k, random_state: cluster.kmeans_plusplus(X, k, random_state=0)[0]},
        {"compute_labels": False},
    ],
)
def test_k_means_comes_close_to_lloyds_optimum(settings):
    X, _ = make_blobs(5000, centers=4, random_state=1)
    model = schuss.MiniBatchKMeans(4, random_state=0, **settings).fit(X)
    squares = ((X[:, None] - model.cluster_centers_) ** 2).sum(axis=2)
    assert model.inertia_ == pytest.approx(squares.min(axis=1).sum(), rel=1e-4)
    assert model.inertia_ < 1.01 * cluster.KMeans(4, n_init=3, random_state=0).fit(X).inertia_
    np.testing.assert_allclose(model.transform(X) ** 2, squares, atol=1e-3)
    assert model.n_iter_ < 100
    assert hasattr(model, "labels_") == model.compute_labels


def test_in_partial_fit_a_centre_is_the_mean_of_its_rows():
    X, y = make_blobs(400, centers=[[0, 0], [30, 0]], random_state=0)
    weights = 1 + np.arange(400) % 2
    model = schuss.MiniBatchKMeans(2, init=[[1, 1], [25, 1]])
    for part in np.split(np.arange(400), [50, 51, 300]):
        model.partial_fit(X[part], sample_weight=weights[part])
    means = [np.average(X[y == c], axis=0, weights=weights[y == c]) for c in (0, 1)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-4)
