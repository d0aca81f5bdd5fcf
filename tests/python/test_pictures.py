"""Pictures from Python: lists of paths, and arrays with their channels at either end."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import schuss
from tests.cli.resnets import write_photos, write_resnet

pytestmark = pytest.mark.filterwarnings("ignore::schuss.Notice")


@pytest.fixture
def photos(tmp_path):
    paths = write_photos(tmp_path / "photos", 6)
    return paths, [path.parent.name for path in paths]


@pytest.fixture
def resnet(tmp_path):
    return str(write_resnet(tmp_path / "resnet"))


def as_array(paths):
    return np.stack([np.asarray(Image.open(path).resize((24, 20))) for path in paths])


@pytest.mark.parametrize("pretrained", [False, True])
def test_a_list_of_paths_trains_as_their_folder_does(tmp_path, photos, resnet, pretrained):
    paths, labels = photos
    options = {"pretrained": resnet if pretrained else None, "image_size": 64, "epochs": 2}
    expected = schuss.train(tmp_path / "photos", **options).predict_proba(tmp_path / "photos")
    for given in (paths, pd.Series(map(str, paths))):
        model = schuss.train(given, labels, test=(paths[:2], labels[:2]), **options)
        assert model.predict_proba(given) == pytest.approx(expected, abs=1e-5)
        assert model.evaluate(given[:2], labels[:2]) == model.summary_["test"]


def test_a_classifier_takes_paths_and_arrays_alike(photos, resnet):
    paths, labels = photos
    model = schuss.Classifier(pretrained=resnet, effort=0.1, warm_start=True).fit(paths, labels)
    assert model.predict(paths[::-1]).tolist() == labels[::-1]
    assert model.score(as_array(paths), labels) == 1
    lossless = paths[1::2]
    one_by_one = [model.predict_proba(np.asarray(Image.open(path))[None])[0] for path in lossless]
    assert np.allclose(one_by_one, pickle.loads(pickle.dumps(model)).predict_proba(lossless))
    assert model.fit(as_array(paths), labels).score(paths, labels) > 0.8
    with pytest.raises(schuss.Error, match=r"gone\.png"):
        model.predict([paths[0], "gone.png"])
    with pytest.raises(schuss.Error, match="one image"):
        model.predict(as_array(paths)[0])


@pytest.mark.parametrize("pretrained", [False, True])
def test_channels_may_come_last(photos, resnet, pretrained):
    last, labels = as_array(photos[0]), photos[1]
    first = last.transpose(0, 3, 1, 2)
    options = {"pretrained": resnet if pretrained else None, "effort": 0.1, "epochs": 2}
    expected = schuss.train(first, labels, **options).predict_proba(first)
    assert np.array_equal(schuss.train(last, labels, **options).predict_proba(last), expected)


def test_narrow_images_can_keep_their_channels_first():
    signals = np.random.default_rng(0).random((8, 6, 30, 1))
    model = schuss.train(signals, [0, 1] * 4, channels="first", model="logistic")
    assert model.info()["input"] == [6, 30, 1] and len(model.predict(signals)) == 8


def test_a_study_varies_the_network_on_arrays(photos, resnet):
    vary = {"pretrained": ["none", resnet]}
    found = schuss.study(as_array(photos[0]), photos[1], vary=vary, effort=0.1, epochs=1, seeds=1)
    assert found.runs["parameters"].tolist()[1] == 3 * (24 + 1)


def test_names_of_pictures_are_never_learnt_as_texts(tmp_path, photos):
    paths, labels = photos
    with pytest.raises(schuss.Error, match=r"cannot read 000\.jpg"):
        schuss.Classifier().fit([path.name for path in paths], labels)
    Image.open(paths[0]).save(tmp_path / "first.bmp")
    with pytest.raises(schuss.Error, match="is a BMP picture"):
        schuss.Classifier().fit([str(tmp_path / "first.bmp"), *map(str, paths[1:])], labels)
    texts = [f"so {label}" for label in labels[:-1]] + ["red, see a.jpg"]
    assert schuss.Classifier(pretrained="none").fit(texts, labels).score(texts, labels) == 1


def test_images_in_lists_and_frames(photos, resnet):
    paths, labels = photos
    model = schuss.Classifier(pretrained=resnet, effort=0.1).fit(paths, labels)
    images = [Image.open(path) for path in paths]
    palette = images[0].convert("P")
    assert np.array_equal(*(model.predict_proba([x]) for x in (palette, palette.convert("RGB"))))
    for given, message in [
        (images, "resize them alike"),
        ([np.asarray(image) for image in images], "resize them alike"),
        (pd.DataFrame({"file": map(str, paths)}), "column of paths"),
    ]:
        with pytest.raises(schuss.Error, match=message):
            model.predict(given)
        with pytest.raises(schuss.Error, match=message):
            model.fit(given, labels)
    with pytest.raises(schuss.Error, match="a list of paths or an array"):
        model.predict(iter(paths))


def test_a_pretrained_network_takes_an_array_at_any_size(photos, resnet):
    images, labels = as_array(photos[0]), photos[1]
    model = schuss.train(images, labels, pretrained=resnet, image_size="96x64", epochs=1)
    assert model.info()["input"] == [3, 64, 96]
    with pytest.raises(schuss.UsageError, match="keeps its size"):
        schuss.train(images, labels, image_size=64)


def test_an_array_on_another_scale_gets_a_notice(photos):
    images, labels = as_array(photos[0]), photos[1]
    for trained, given, word in (
        (images, images / 255, "smaller"),
        (images / 255, images, "larger"),
    ):
        model = schuss.train(trained, labels, epochs=1)
        with pytest.warns(schuss.Notice, match=f"far {word} than"):
            model.predict(given)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            for usual in (trained, trained / 10, 0 * trained):
                model.predict(usual)
