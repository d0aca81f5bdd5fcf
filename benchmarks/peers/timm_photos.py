"""Transfer learning from a folder of photographs, as PyTorch's users do it with timm."""

import time
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors.torch import load_file
from sklearn.linear_model import LogisticRegression
from timm.data.config import resolve_model_data_config
from timm.data.transforms_factory import create_transform
from torch import Tensor, nn
from torch.fx.experimental.optimization import fuse
from torch.utils.data import DataLoader, TensorDataset
from torchvision.datasets import ImageFolder

BATCH = 32


def resnet18(weights: Path) -> Any:
    network = timm.create_model("resnet18.a1_in1k")
    network.load_state_dict(load_file(weights))
    return network.eval().to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def through(network: Any, layers: nn.Module, folder: Path) -> tuple[Tensor, Tensor]:
    """What frozen layers, with batch normalisation folded in, make of a folder's pictures."""
    prepare = create_transform(**resolve_model_data_config(network))  # type: ignore[no-untyped-call]
    batches = DataLoader(ImageFolder(folder, prepare), BATCH, num_workers=1)
    frozen = fuse(layers.eval()).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    with torch.no_grad():
        done = [(frozen(x.contiguous(memory_format=torch.channels_last)), y) for x, y in batches]
    return torch.cat([x for x, _ in done]), torch.cat([y for _, y in done])


def pooled_features(network: Any, folder: Path) -> tuple[Tensor, Tensor]:
    return through(network, nn.Sequential(*list(network.children())[:-1]), folder)


def frozen(weights: Path, folder: Path) -> tuple[float, float]:
    """Seconds, and the test accuracy of a logistic regression on the pooled features."""
    start = time.perf_counter()
    network = resnet18(weights)
    train, test = (pooled_features(network, folder / part) for part in ("train", "test"))
    accuracy = LogisticRegression(max_iter=1000).fit(*train).score(*test)
    return time.perf_counter() - start, accuracy


def fine_tuned(weights: Path, folder: Path, epochs: int) -> tuple[float, float]:
    """The same for training the last stage. The frozen layers' output is computed only once."""
    start = time.perf_counter()
    torch.manual_seed(0)
    network = resnet18(weights)
    layers = nn.Sequential(*list(network.children())[:-3])
    train, test = (through(network, layers, folder / part) for part in ("train", "test"))
    head = nn.Linear(network.num_features, int(train[1].max()) + 1)
    later = nn.Sequential(network.layer4, network.global_pool, head).train()
    batches = DataLoader(TensorDataset(*train), BATCH, shuffle=True)
    optimizer = torch.optim.Adam(later.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.003, epochs * len(batches))
    for _ in range(epochs):
        for x, y in batches:
            optimizer.zero_grad()
            scores = later(x.contiguous(memory_format=torch.channels_last))
            nn.functional.cross_entropy(scores, y).backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            schedule.step()
    with torch.no_grad():
        scores = torch.cat([later.eval()(x) for x in torch.split(test[0], BATCH)])
    return time.perf_counter() - start, float((scores.argmax(1) == test[1]).float().mean())
