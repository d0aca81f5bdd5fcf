"""The peers' readers, and those of their models that need wrapping in `fit` and `predict`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import sklearn_crfsuite
import torch
import vowpalwabbit
from PIL import Image
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from benchmarks import flows, texts
from benchmarks.harness import run_program
from benchmarks.peers import crfsuite, timm_photos
from benchmarks.peers.torch_networks import sequential
from benchmarks.suites import crf, detect, text
from benchmarks.suites.pretrained import WEIGHTS

Rows = tuple[Any, Any]


def read_libsvm(path: Path) -> Rows:
    x, y = load_svmlight_file(path, dtype=np.float32, zero_based=False)
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    return x, y


def read_numbers(path: Path) -> Rows:
    table = pl.read_csv(path)
    return table.drop("label").to_numpy(order="c"), table["label"].to_numpy()


def read_frame(path: Path) -> Rows:
    """Polars is the faster reader, and scikit-learn and schuss both take its columns as pandas."""
    table = pl.read_csv(path)
    frame = pd.DataFrame({column.name: column.to_numpy() for column in table.drop("label")})
    labels = table["label"].to_numpy()
    return frame, labels.astype(str) if labels.dtype == object else labels


def read_pictures(folder: Path) -> Rows:
    files = sorted(folder.glob("*/*.png"))
    x = np.array([np.asarray(Image.open(file)) for file in files])
    return x.transpose(0, 3, 1, 2), np.array([int(file.parent.name) for file in files])


def read_photos(folder: Path) -> Rows:
    files = sorted(folder.glob("*/*.jpg"))
    return files, np.array([int(file.parent.name) for file in files])


def read_messages(path: Path) -> Rows:
    labels, lines = zip(*texts.read_labelled(path), strict=True)
    return list(lines), np.ravel(labels)


def read_sentences(path: Path) -> Rows:
    sentences = crf.read(path)
    return crf.features_of(sentences, path.parent / "template"), crf.tags_of(sentences)


def read_connections(path: Path) -> Rows:
    table = detect.read_zeek(path, [*flows.FIELDS, "label"])
    return table.drop(columns="label"), table["label"].to_numpy() != "benign"


def table_network() -> Any:
    columns = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    floats = FunctionTransformer(lambda x: x.astype(np.float32))
    return make_pipeline(columns, floats, MLPClassifier(early_stopping=True, random_state=1))


class VowpalWabbit:
    """Reading makes its cache, from which it trains and predicts."""

    @staticmethod
    def convert(path: Path) -> None:
        with path.open("rb") as lines:
            path.with_suffix(".vw").write_bytes(
                b"".join(line.replace(b" ", b" | ", 1) for line in lines)
            )

    @staticmethod
    def read(path: Path) -> Rows:
        cache = path.with_suffix(".cache")
        options = f"-d {path.with_suffix('.vw')} --cache_file {cache} --kill_cache --noop --quiet"
        workspace = vowpalwabbit.Workspace(options)
        workspace.run_parser()
        workspace.finish()
        return cache, None

    def fit(self, cache: Path, _labels: None) -> "VowpalWabbit":
        self.model = cache.with_suffix(".model")
        # Its default also rescales each feature, which costs accuracy on rows of unit length.
        method = "--adaptive --invariant --passes 3 --holdout_off --loss_function logistic"
        self._run(cache, f"{method} -f {self.model}")
        return self

    def predict(self, cache: Path) -> Any:
        self._run(cache, f"-i {self.model} --testonly --binary -p {cache}.out")
        return pl.read_csv(f"{cache}.out", has_header=False).to_series().to_numpy()

    @staticmethod
    def _run(cache: Path, options: str) -> None:
        workspace = vowpalwabbit.Workspace(f"--cache_file {cache} {options} --quiet")
        workspace.run_parser()
        workspace.finish()


class FastText:
    """Its program, which reads the files itself."""

    def fit(self, path: Path, _labels: None) -> "FastText":
        self.model = text.train_fasttext(path, "-epoch", 10, "-wordNgrams", 1)[1]
        return self

    def predict(self, path: Path) -> Any:
        answers = run_program("fasttext", "predict", self.model, path).output
        return answers.replace(texts.PREFIX, "").split()


class WordTagger:
    """CRFsuite on prefixes, suffixes and shapes."""

    def fit(self, sentences: list[list[str]], tags: list[list[str]]) -> "WordTagger":
        self.model = sklearn_crfsuite.CRF("l2sgd", max_iterations=10, calibration_samples=100)
        self.model.fit(list(map(crfsuite.features, sentences)), tags)
        return self

    def predict(self, sentences: list[list[str]]) -> Any:
        return self.model.predict(list(map(crfsuite.features, sentences)))


class FrozenResNet:
    """timm's network, and a logistic regression on its features."""

    def fit(self, files: list[Path], labels: Any) -> "FrozenResNet":
        self.network = timm_photos.resnet18(WEIGHTS)
        self.head = LogisticRegression(max_iter=1000).fit(self._features(files), labels)
        return self

    def predict(self, files: list[Path]) -> Any:
        return self.head.predict(self._features(files))

    def _features(self, files: list[Path]) -> Any:
        return timm_photos.pooled_features(self.network, files[0].parent.parent)[0]


class TorchNetwork:
    """Fused Adam under a one-cycle schedule, with the channels last."""

    def __init__(self, layers: str, epochs: int, batch: int) -> None:
        self.layers, self.epochs, self.batch = layers, epochs, batch

    def fit(self, images: Any, labels: Any) -> "TorchNetwork":
        x, y = torch.from_numpy(images).float(), torch.from_numpy(labels)
        self.mean, self.deviation = x.mean(), x.std()
        x = (x - self.mean) / self.deviation
        torch.manual_seed(0)
        self.model = sequential(self.layers, x.shape[1:]).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        optimizer = torch.optim.Adam(self.model.parameters(), fused=True)
        steps = self.epochs * -(-len(x) // self.batch)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.005, steps)
        for _ in range(self.epochs):
            for rows in torch.split(torch.randperm(len(x)), self.batch):
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(self.model(x[rows]), y[rows]).backward()  # type: ignore[no-untyped-call]
                optimizer.step()
                schedule.step()
        return self

    @torch.inference_mode()
    def predict(self, images: Any) -> Any:
        parts = torch.split(torch.from_numpy(images), 256)
        scores = [self.model.eval()((part.float() - self.mean) / self.deviation) for part in parts]
        return torch.cat(scores).argmax(1).numpy()


class FlowModels:
    """A network and a mixture of the sizes that schuss's detector has."""

    def fit(self, table: Any, is_attack: Any) -> "FlowModels":
        numbers = FunctionTransformer(lambda x: np.log1p(x.fillna(0).to_numpy()))
        kinds = OneHotEncoder(
            handle_unknown="ignore", sparse_output=False, max_categories=16, dtype=np.float32
        )
        self.columns = make_column_transformer(
            (numbers, detect.ZEEK_NUMBERS), (kinds, detect.ZEEK_CATEGORIES)
        )
        x = self.columns.fit_transform(table)
        self.network = MLPClassifier((64,), max_iter=5, random_state=1).fit(x, is_attack)
        mixture = GaussianMixture(128, covariance_type="diag", max_iter=5, reg_covar=0.1)
        self.mixture = mixture.fit(x[~is_attack][:20_000])
        return self

    def decision_function(self, table: Any) -> Any:
        x = self.columns.transform(table)
        blocks = np.array_split(x, 1 + len(x) // 8192)  # These stay in the cache.
        return np.concatenate(
            [
                100 * self.network.predict_proba(block)[:, 1] - self.mixture.score_samples(block)
                for block in blocks
            ]
        )
