"""--pretrained: against timm, through each command, and with wrong files and failed downloads."""

import csv
import functools
import hashlib
import http.server
import io
import json
import threading

import numpy as np
import onnxruntime
import pytest
from PIL import Image, ImageOps
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import schuss as package
from tests.cli.resnets import COLOURS, resnet_tensors, tinted, write_photos, write_resnet

SMALL = ("--pretrained", "resnet", "--image-size", 64)
TUNED = (*SMALL, "--fine-tune", 2)


@pytest.fixture
def photos(tmp_path):
    write_resnet(tmp_path / "resnet")
    write_photos(tmp_path / "photos" / "test", 4, seed=1)
    return write_photos(tmp_path / "photos" / "train", 10)


def features_from(model, pictures):
    """What a model's frozen layers give, by way of a copy whose head changes nothing."""
    with safe_open(model, "np") as file:
        metadata = file.metadata()
    tensors = load_file(model)
    width = tensors.pop("0.weight").shape[1]
    del tensors["0.bias"], metadata["schuss.checksum"]
    preprocessing = json.loads(metadata["schuss.preprocessing"])
    preprocessing["labels"]["classes"] = [f"c{i:04}" for i in range(width)]
    metadata |= {"schuss.model": "relu", "schuss.preprocessing": json.dumps(preprocessing)}
    save_file(tensors, copy := model.with_name("features"), metadata)
    return package.load(copy).decision_function(pictures)


def timm_features(network, weights, paths, **changes):
    import timm
    import torch

    network.load_state_dict({name: torch.tensor(x) for name, x in load_file(weights).items()})
    config = timm.get_pretrained_cfg("resnet18.a1_in1k").to_dict() | changes
    prepare = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=config))
    pictures = [ImageOps.exif_transpose(Image.open(path)).convert("RGB") for path in paths]
    with torch.no_grad():
        images = torch.stack([prepare(picture) for picture in pictures])
        return network.eval().forward_features(images).mean((2, 3)).numpy()


@pytest.fixture
def photographs(tmp_path):
    """Real ones: wide, tall, small, large, grey, and stored mirrored or on their sides."""
    from sklearn.datasets import load_sample_images

    temple, flower = map(Image.fromarray, load_sample_images().images)
    mirrored, turned = Image.Exif(), Image.Exif()
    mirrored[0x112], turned[0x112] = 2, 6
    for name in "ab":
        (tmp_path / "real" / name).mkdir(parents=True)
    temple.save(tmp_path / "real/a/wide.jpg")
    flower.crop((150, 0, 451, 427)).save(tmp_path / "real/a/tall.png")
    flower.resize((90, 61)).save(tmp_path / "real/b/small.png")
    temple.convert("L").resize((301, 235)).save(tmp_path / "real/b/grey.jpg")
    flower.resize((405, 300)).save(tmp_path / "real/b/mirrored.png", exif=mirrored)
    flower.save(tmp_path / "real/a/turned.jpg", exif=turned)
    large = Image.fromarray(np.tile(temple, (7, 6, 1)))
    large.save(tmp_path / "real/a/large.jpg")
    large.save(tmp_path / "real/b/large and turned.jpg", exif=turned)
    return sorted((tmp_path / "real").glob("*/*"))


@pytest.mark.parametrize("bottleneck", [False, True])
def test_features_of_files_agree_with_timms(schuss, tmp_path, photographs, bottleneck):
    from timm.models import resnet

    widths, blocks = (64, 8, 16, 24), (1, 2, 1, 2)
    weights = write_resnet(tmp_path / "resnet", widths=widths, blocks=blocks, bottleneck=bottleneck)
    block = resnet.Bottleneck if bottleneck else resnet.BasicBlock
    network = resnet.ResNet(block, blocks, num_classes=10, channels=widths)
    schuss("train", "real", "--pretrained", "resnet", "--epochs", 0, "-o", "model")
    expected = timm_features(network, weights, photographs)
    assert expected.std() > 0.1
    assert features_from(tmp_path / "model", photographs) == pytest.approx(expected, abs=1e-4)


def test_the_published_network_is_fetched_once_and_agrees_with_timm(schuss, tmp_path, photographs):
    import timm

    command = ("train", "real", "--pretrained", "resnet18", "--epochs", 0, "-o", "model")
    errors = schuss.start(*command).communicate()[1]
    if "cannot download" in errors or "HF_HUB_OFFLINE" in errors:
        pytest.skip("needs the Hugging Face hub")
    (weights,) = (tmp_path / "cache").rglob("*.*")
    expected = timm_features(timm.create_model("resnet18"), weights, photographs)
    assert features_from(tmp_path / "model", photographs) == pytest.approx(expected, abs=1e-4)

    schuss.environment["HF_HUB_OFFLINE"] = "1"
    assert "download" not in schuss(*command).stderr
    blobs = tmp_path / "cache/huggingface/hub/models--timm--resnet18.a1_in1k/blobs"
    blobs.mkdir(parents=True)
    weights = weights.rename(blobs / hashlib.sha256(weights.read_bytes()).hexdigest())
    assert "download" not in schuss(*command).stderr
    schuss.environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "empty")}
    for name, folder in (
        ("HF_HOME", ""),
        ("HF_HUB_CACHE", "hub"),
        ("HUGGINGFACE_HUB_CACHE", "hub"),
    ):
        schuss.environment[name] = f"~/cache/huggingface/{folder}"
        assert "download" not in schuss(*command).stderr
        schuss.environment[name] = ""
    schuss.environment |= {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    schuss.environment |= {"HF_HUB_OFFLINE": "", "TRANSFORMERS_OFFLINE": "yes"}
    with weights.open("r+b") as file:
        file.seek(20_000_000)
        file.write(b"rot")
    assert "not in the cache" in schuss.error(*command)


def test_a_folder_from_timm_brings_its_configuration(schuss, tmp_path, photographs):
    import timm
    from timm.models import resnet

    (tmp_path / "timm").mkdir()
    widths, blocks = (64, 8, 16, 24), (1, 1, 1, 1)
    weights = write_resnet(tmp_path / "timm/model.safetensors", widths=widths, blocks=blocks)
    network = resnet.ResNet(resnet.BasicBlock, blocks, num_classes=10, channels=widths)
    command = ("train", "real", "--pretrained", "timm", "--epochs", 0, "-o", "model")
    config, levels = tmp_path / "timm/config.json", {"mean": [0.5] * 3, "std": [0.5] * 3}
    for given in (levels, timm.get_pretrained_cfg("resnet34.tv_in1k").to_dict()):
        config.write_text(json.dumps({"architecture": "resnet34", "pretrained_cfg": given}))
        schuss(*command)
        expected = timm_features(network, weights, photographs, **given)
        assert features_from(tmp_path / "model", photographs) == pytest.approx(expected, abs=1e-4)
    for text, message in [
        ('{"interpolation": "lanczos"}', "'lanczos', and not bilinear"),
        ('{"crop_mode": "squash"}', "'squash', and not center"),
        ('{"crop_pct": 87.5}', "crop_pct is 87.5"),
        ('{"architecture": "resnetblur50"}', "not a plain ResNet"),
        ('{"mean": [124, 116, 104], "std": [58, 57, 57]}', "from 0 to 1"),
        ('{"mean": [0.5]}', "timm/config.json"),
        ("{", "timm/config.json"),
    ]:
        config.write_text(text)
        assert message in schuss.error(*command)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_picture_is_cropped_as_it_is_seen(schuss, tmp_path, photos, orientation):
    schuss("train", "photos", *SMALL, "--epochs", 0, "-o", "model")
    exif = Image.Exif()
    exif[0x112] = orientation
    tinted(np.random.default_rng(0), "red", 67, 100).save(tmp_path / "stored.png", exif=exif)
    ImageOps.exif_transpose(Image.open(tmp_path / "stored.png")).save(tmp_path / "upright.png")
    both = features_from(tmp_path / "model", [tmp_path / "stored.png", tmp_path / "upright.png"])
    assert np.array_equal(*both)


def probabilities(schuss, *arguments):
    rows = csv.DictReader(io.StringIO(schuss("predict", *arguments, "--probabilities").stdout))
    return np.array([[float(row[f"p({name})"]) for name in COLOURS] for row in rows])


@pytest.mark.parametrize("options", [SMALL, TUNED, (*SMALL, "--model", "logistic")], ids=str)
def test_a_model_stands_alone_and_exports(schuss, tmp_path, photos, options):
    run = schuss.json("train", "photos", *options, "-o", "model", "--threads", 1)
    schuss("train", "photos", *options, "-o", "again", "--threads", 3, "--report", "page.html")
    assert (tmp_path / "model").read_bytes() == (tmp_path / "again").read_bytes()
    assert run["test"]["accuracy"] == 1
    assert 'base64,"' not in (page := (tmp_path / "page.html").read_text()) and "ResNet-12" in page

    (tmp_path / "resnet").unlink()
    assert schuss.json("eval", "model", "photos")["loss"] == pytest.approx(run["test"]["loss"])
    assert schuss.json("info", "model")["input"] == [3, 64, 64]
    random = np.random.default_rng(2)
    images = np.stack([np.asarray(tinted(random, colour, 64, 64)) for colour in COLOURS])
    np.save(tmp_path / "images.npy", images)
    schuss("export", "model", "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    (scores,) = session.run(["scores"], {"input": images.transpose(0, 3, 1, 2).astype(np.float32)})
    shares = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    assert shares == pytest.approx(probabilities(schuss, "model", "images.npy"), abs=1e-4)


@pytest.mark.parametrize("features", [24, 1024])
def test_fine_tuning_starts_from_the_frozen_model(schuss, tmp_path, photos, features):
    write_resnet(tmp_path / "resnet", widths=(8, 8, 8, features // 4), bottleneck=True)
    schuss("train", "photos", *SMALL, "-o", "frozen")
    schuss("train", "photos", *TUNED, "--epochs", 0, "-o", "start")
    frozen, start = (
        package.load(tmp_path / name).decision_function(photos) for name in ("frozen", "start")
    )
    assert 4 * start == pytest.approx(frozen, abs=0.01)


def test_only_training_pictures_may_pass_in_bfloat16(schuss, tmp_path, photos):
    write_resnet(tmp_path / "resnet", widths=(64, 64, 64, 64))
    usual = schuss.json("train", "photos", *SMALL, "-o", "usual")
    exact = schuss.json("train", "photos", *SMALL, "--precision", "float32", "-o", "exact")
    assert usual["test"]["loss"] == pytest.approx(exact["test"]["loss"], rel=0.1)
    for model, part, run in (("usual", "test", usual), ("exact", "train", exact)):
        figures = schuss.json("eval", model, f"photos/{part}")
        assert figures["loss"] == pytest.approx(run[part]["loss"])


def test_more_effort_fine_tunes_the_last_stage_alone(schuss, tmp_path, photos):
    schuss("train", "photos", *SMALL, "-o", "frozen")
    start = schuss.json("train", "photos", *SMALL, "--effort", 2, "--epochs", 0)
    tuned = schuss.json("train", "photos", *SMALL, "--effort", 2, "-o", "tuned")
    assert tuned["model"].count("residual") == 2 and tuned["train"]["loss"] < start["train"]["loss"]
    before, after = load_file(tmp_path / "frozen"), load_file(tmp_path / "tuned")
    assert np.array_equal(before["frozen.7.0.weight"], after["frozen.7.0.weight"])
    pair = before["frozen.9.0.weight"].ravel(), after["1.0.weight"].ravel()
    assert 0.9 < np.corrcoef(pair)[0, 1] < 0.99999


@pytest.mark.parametrize("options", [SMALL, TUNED], ids=str)
def test_a_run_resumes_and_a_model_goes_on(schuss, tmp_path, photos, options):
    train = ("train", "photos", *options, "--schedule", "constant")
    whole = schuss.json(*train, "--epochs", 4, "-o", "whole")
    schuss(*train, "--epochs", 2, "--checkpoint", "state")
    assert "--image-size" in schuss.error("train", "photos", "--resume", "state")
    schuss("train", "photos", "--resume", "state", *SMALL[2:], "--epochs", 4, "-o", "resumed")
    assert (tmp_path / "whole").read_bytes() == (tmp_path / "resumed").read_bytes()

    (tmp_path / "resnet").unlink()
    kept = schuss.json("train", "photos", "--init", "whole", "--epochs", 0)
    assert kept["test"]["loss"] == pytest.approx(whole["test"]["loss"])
    (tmp_path / "photos/train/grey").mkdir()
    Image.new("L", (80, 80), 128).save(tmp_path / "photos/train/grey/0.png")
    schuss("train", "photos", "--init", "whole", "-o", "grown")
    assert schuss.json("info", "grown")["classes"] == ["blue", "green", "grey", "red"]


def test_a_study_gives_each_run_its_own_features(schuss, photos):
    options = ("--image-size", 64, "--epochs", 2, "--folds", 2)
    vary = ("--vary", "pretrained=none,resnet", "--vary", "fine-tune=0,1")
    runs = schuss.json("study", "photos", *options, *vary, "--seeds", 1)["runs"]
    assert len(runs) == 4
    for run in runs[1:]:
        own = [word for name, value in run["options"].items() for word in (f"--{name}", value)]
        alone = schuss.json("train", "photos", *options, *own)
        for part in ("test", "cross_validation"):
            assert run[part]["loss"] == pytest.approx(alone[part]["loss"], rel=1e-5)


def test_many_pictures_come_in_blocks_and_may_stream_from_disk(schuss, tmp_path):
    write_resnet(tmp_path / "resnet")
    paths = write_photos(tmp_path / "photos", 171)
    for path in (paths[3], paths[-1]):  # The last is a block by itself.
        path.write_bytes(path.read_bytes()[:60])
    assert "003.png" in schuss.error("train", "photos", *SMALL)
    train = ("train", "photos", *SMALL, "--fine-tune", 4, "--skip-unreadable", "--epochs", 1)
    done = schuss(*train, "--memory", "2M", "--json", "-o", "model")
    assert "streams from" in done.stderr and done.stderr.count("is left out") == 2
    figures = json.loads(done.stdout)["train"]
    assert figures["rows"] == 511 and figures["accuracy"] > 0.95
    predict = ("predict", "model", "photos", "--skip-unreadable", "--probabilities")
    assert schuss(*predict, "--memory", "2M").stdout == schuss(*predict).stdout


def test_arrays_and_a_table_of_targets(schuss, tmp_path, photos):
    images = np.stack([np.asarray(Image.open(path).resize((30, 20))) for path in photos])
    np.savez(tmp_path / "bytes.npz", x=images, y=np.arange(30) // 10)
    np.savez(tmp_path / "floats.npz", x=images / 255, y=np.arange(30) // 10)
    options = ("--pretrained", "resnet", "--effort", 0.1)
    runs = [schuss.json("train", name, *options)["train"] for name in ("bytes.npz", "floats.npz")]
    assert runs[0] == runs[1] and runs[0]["accuracy"] == 1
    np.savez(tmp_path / "standard.npz", x=(images - 128.0) / 64, y=np.arange(30) // 10)
    assert "before they were standardised" in schuss.error("train", "standard.npz", *options)

    redness = images[..., 0].mean(axis=(1, 2))
    lines = [f"{p.parent.name}/{p.name},{x}" for p, x in zip(photos, redness, strict=True)]
    (tmp_path / "red.csv").write_text("\n".join(["file,red", *lines]))
    run = schuss.json(
        "train", "photos/train", "--labels", "red.csv", *SMALL, "--precision", "float32"
    )
    schuss("train", "photos", *SMALL, "--epochs", 0, "-o", "model")
    x = features_from(tmp_path / "model", photos).astype(float)
    x, y = x - x.mean(axis=0), redness - redness.mean()
    ridge = np.linalg.solve(x.T @ x + 30 * float(run["settings"]["l2"]) * np.eye(24), x.T @ y)
    assert run["train"]["rmse"] == pytest.approx(np.std(y - x @ ridge), rel=0.01)


def test_image_size_applies_to_arrays(schuss, tmp_path, photos):
    images = np.stack([np.asarray(Image.open(path).resize((30, 20))) for path in photos])
    np.savez(tmp_path / "set.npz", x_train=images, y_train=np.arange(30) // 10)
    options = (*SMALL, "--epochs", 2, "--folds", 2)
    alone = schuss.json("train", "set.npz", *options, "-o", "model")
    assert schuss.json("info", "model")["input"] == [3, 64, 64]
    runs = schuss.json("study", "set.npz", *options, "--vary", "fine-tune=0,1", "--seeds", 1)
    assert runs["runs"][0]["train"]["loss"] == pytest.approx(alone["train"]["loss"], rel=1e-5)
    assert "keeps its size" in schuss.error("train", "set.npz", "--image-size", 64, status=2)


@pytest.mark.parametrize("options", [SMALL, TUNED], ids=str)
def test_muon_takes_adams_rate(schuss, photos, options):
    adam, muon = (
        schuss.json("train", "photos", *options, "--optimizer", name) for name in ("adam", "muon")
    )
    assert muon["settings"]["lr"] == adam["settings"]["lr"] and muon["test"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"<!doctype html><html></html>", "web page"),
        (b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19.", "torch.save"),
    ],
)
def test_what_is_downloaded_by_mistake_is_named(schuss, tmp_path, photos, contents, message):
    (tmp_path / "resnet").write_bytes(contents)
    assert message in schuss.error("train", "photos", *SMALL)


def test_the_summary_suggests_it_for_few_photographs(schuss, photos, blobs):
    assert "--pretrained resnet18" in schuss("train", "photos", "--epochs", 1).stdout
    assert "--pretrained" not in schuss("train", blobs, "--epochs", 1).stdout
    assert "resnet18" not in schuss("train", "photos", *SMALL).stdout


def test_half_precision_and_a_prefix_to_the_names_are_read(schuss, tmp_path, photos):
    tensors = {f"module.{name}": x.astype(np.float16) for name, x in resnet_tensors().items()}
    save_file(tensors, tmp_path / "half")
    runs = [
        schuss.json("train", "photos", "--pretrained", name, "--effort", 0.1)
        for name in ("half", "resnet")
    ]
    assert runs[0]["test"]["loss"] == pytest.approx(runs[1]["test"]["loss"], rel=0.02)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"layer2.0.bn1.running_var": None}, "no tensor 'layer2.0.bn1.running_var'"),
        ({"layer1.0.se.fc1.weight": np.ones(3)}, "also has the tensor 'layer1.0.se.fc1.weight'"),
        ({"layer1.0.conv2.weight": np.ones((8, 2, 3, 3))}, "has the shape [8, 2, 3, 3]"),
        ({"bn1.running_var": -np.ones(8)}, "negative variance"),
        ({"conv1.weight": np.full((8, 3, 7, 7), np.nan)}, "not finite"),
    ],
)
def test_a_wrong_file_is_refused(schuss, tmp_path, photos, changes, message):
    tensors = resnet_tensors() | changes
    save_file({name: x for name, x in tensors.items() if x is not None}, tmp_path / "resnet")
    assert message in schuss.error("train", "photos", *SMALL, "-o", "model")
    assert not (tmp_path / "model").exists()


def test_mistakes_are_named(schuss, tmp_path, photos):
    (tmp_path / "table.csv").write_text("a,b\n1,x\n2,y\n")
    assert "as --labels" in schuss.error("train", "table.csv", *SMALL)
    assert "resnet18, resnet34" in schuss.error("train", "photos", "--pretrained", "resnet81")
    assert "not a model file" in schuss.error("train", "photos", "--pretrained", "table.csv")
    schuss("train", "photos", *SMALL, "-o", "model")
    assert "--init" in schuss.error("train", "photos", "--pretrained", "model")
    for options, message in [
        (("--fine-tune", 1), "needs --pretrained"),
        ((*SMALL, "--fine-tune", 6), "the 5 blocks"),
        ((*TUNED, "--model", "svm"), "list of layers"),
        ((*SMALL, "--flip", 0.5), "sees each picture once"),
        ((*SMALL, "--init", "model"), "keeps its own layers"),
        (("--pretrained", "resnet", "--image-size", 32), "64 or more"),
    ]:
        assert message in schuss.error("train", "photos", *options, status=2)


class Hub(http.server.BaseHTTPRequestHandler):
    def __init__(self, answer, *arguments):
        self.answer = answer
        super().__init__(*arguments)

    def do_GET(self):
        """As the hub does, it sends the client on to where the file is."""
        status, length, body = self.answer if self.path == "/blob?signed" else (302, 0, b"")
        self.server.requests.append(self.path)
        self.send_response(status)
        self.send_header("Location", "/blob?signed")
        self.send_header("Content-Length", length)
        self.end_headers()
        self.wfile.write(body)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((404, 0, b""), "404"),
        ((200, 99, b"cut"), "cannot download"),
        ((200, 6, b"<html>"), "checksum"),
    ],
)
def test_a_failed_download_leaves_nothing(schuss, tmp_path, photos, answer, message):
    before = set(tmp_path.rglob("*"))
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Hub, answer)) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        schuss.environment |= {
            "HF_ENDPOINT": address,
            "no_proxy": "127.0.0.1",
            "HF_HUB_OFFLINE": "",
            "TRANSFORMERS_OFFLINE": "",
        }
        error = schuss.error("train", "photos", "--pretrained", "resnet18", "-o", "model")
        server.shutdown()
    assert message in error and address in error and "HF_ENDPOINT" in error
    assert server.requests == [
        "/timm/resnet18.a1_in1k/resolve/main/model.safetensors",
        "/blob?signed",
    ]
    assert set(tmp_path.rglob("*")) == before
