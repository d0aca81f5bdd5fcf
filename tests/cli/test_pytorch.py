"""From the same weights and rows, schuss and PyTorch take the same steps."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.optim import SGD, Adagrad, Adam, AdamW, lr_scheduler

from benchmarks.images import standardised, write_idx
from benchmarks.peers.torch_networks import sequential

STEPS = 20
PAPER = "conv(10,5) maxpool(2) relu conv(20,5) maxpool(2) relu dense(50) relu dense(10)"
SMALL = "conv(5,3) maxpool(2) relu dense(7) tanh dense(3)", (2, 8, 7)
NORMALISED = (
    "layernorm conv(5,3) layernorm relu maxpool(2) residual(layernorm conv(5,3,pad=1)) "
    "dense(9) layernorm dense(3)"
)
NETWORKS = [
    (PAPER, (1, 28, 28)),
    ("conv(7,4) relu maxpool(3) conv(17,2) relu flatten dense(13) relu dense(3)", (3, 19, 23)),
    ("dense(131) relu dense(257) leakyrelu(0.2) dense(5)", (2, 13, 11)),
    (
        "conv(33,3,stride=2,pad=1) elu conv(9,1) avgpool(3,stride=2,pad=1) gelu dense(4)",
        (3, 11, 10),
    ),
    (
        "conv(6,5,pad=4) maxpool(3,stride=2,pad=1) silu conv(8,2,stride=3) globalmaxpool dense(3)",
        (1, 9, 14),
    ),
    (
        "conv(16,3,pad=1) batchnorm relu "
        "residual(conv(16,3,pad=1) batchnorm sigmoid conv(16,3,pad=1)) "
        "globalavgpool dense(6)",
        (3, 40, 36),
    ),
    (
        "residual(conv(6,3,stride=2,pad=1) tanh, shortcut=conv(6,1,stride=2)) relu "
        "residual(conv(4,3,pad=1), shortcut=conv(4,1) batchnorm) dense(3)",
        (3, 9, 8),
    ),
    (NORMALISED, (3, 9, 7)),
    ("conv(6,3,pad=1) tanh conv(9,5,pad=2) relu maxpool(2) conv(7,3) dense(3)", (2, 17, 22)),
    ("conv(12,3) layernorm tanh globalavgpool layernorm dense(3)", (1, 17, 19)),
    ("flatten layernorm dense(190) layernorm gelu dense(181) layernorm dense(4)", (2, 5, 3)),
]


def compare(
    schuss, layers, shape, batch, options, optimizer, schedule=None, smoothing=0, clip=None
):
    torch.manual_seed(0)
    model = sequential(layers, shape)
    for layer in model.modules():
        if isinstance(layer, torch.nn.LayerNorm):  # Equal values would hide a wrong order.
            torch.nn.init.uniform_(layer.weight, 0.5, 1.5)
            torch.nn.init.uniform_(layer.bias, -0.5, 0.5)
    save_file(model.state_dict(), schuss.folder / "start")
    rows = STEPS * batch - batch // 2  # The last batch is short.
    images = np.random.default_rng(0).integers(0, 256, (rows, *shape), dtype=np.uint8)
    labels = np.arange(rows) % model[-1].out_features
    data = write_idx(schuss.folder / "data", images, labels)
    fixed = f"--init start --no-shuffle --epochs 1 --batch-size {batch} -o end"
    schuss("train", data, "--model", layers, *fixed.split(), *options.split())

    model.double()
    # schuss penalises weights, and not biases or the scales of a normalisation.
    rule = optimizer(
        [
            {"params": [p for p in model.parameters() if p.ndim in (2, 4)]},
            {"params": [p for p in model.parameters() if p.ndim in (1, 3)], "weight_decay": 0},
        ]
    )
    rates = schedule(rule) if schedule else lr_scheduler.LambdaLR(rule, lambda _: 1)
    x, y = torch.tensor(standardised(images)).double(), torch.tensor(labels)
    for x_batch, y_batch in zip(x.split(batch), y.split(batch), strict=True):
        rule.zero_grad()
        torch.nn.functional.cross_entropy(
            model(x_batch), y_batch, label_smoothing=smoothing
        ).backward()
        if clip:
            torch.nn.utils.clip_grad_norm_(model.parameters(), clip)
        rule.step()
        rates.step()

    ours = sequential(layers, shape).double()
    ours.load_state_dict(load_file(schuss.folder / "end"))
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            torch.testing.assert_close(ours.state_dict()[name], tensor, atol=1e-4, rtol=0)
    start = load_file(schuss.folder / "start")
    assert max((p - start[name]).abs().max() for name, p in model.named_parameters()) > 2e-3

    table = schuss("predict", "end", data, "--probabilities").stdout.splitlines()
    expected = ours.eval()(x).softmax(1).detach()
    np.testing.assert_allclose(np.loadtxt(table[1:], delimiter=",")[:, 1:], expected, atol=1e-5)


@pytest.mark.parametrize("batch", [1, 3, 37])
@pytest.mark.parametrize(("layers", "shape"), NETWORKS)
def test_layers(schuss, layers, shape, batch):
    compare(schuss, layers, shape, batch, "--optimizer sgd --lr 0.01", lambda p: SGD(p, 0.01))


def test_batch_normalisation_of_rows(schuss):
    layers = "dense(9) batchnorm relu dense(3)"
    compare(schuss, layers, (1, 3, 4), 16, "--optimizer sgd --lr 0.05", lambda p: SGD(p, 0.05))


def test_layernorm_is_not_penalised(schuss):
    options = "--optimizer sgd --lr 0.01 --momentum 0.5 --l2 0.1"
    compare(schuss, NORMALISED, (3, 9, 7), 8, options, lambda p: SGD(p, 0.01, 0.5, 0, 0.1))


@pytest.mark.parametrize(
    ("options", "optimizer"),
    [
        ("sgd --momentum 0.5 --l2 0.1", lambda p: SGD(p, 0.01, 0.5, weight_decay=0.1)),
        ("nesterov", lambda p: SGD(p, 0.01, 0.9, nesterov=True)),
        ("adagrad", lambda p: Adagrad(p, 0.01)),
        ("adam --l2 0.1", lambda p: Adam(p, 0.01, weight_decay=0.1)),
        ("adam --momentum 0.7 --beta2 0.9", lambda p: Adam(p, 0.01, (0.7, 0.9))),
        ("adamw --l2 0.5", lambda p: AdamW(p, 0.01, weight_decay=0.5)),
    ],
)
def test_optimizers(schuss, options, optimizer):
    compare(schuss, *SMALL, 8, f"--lr 0.01 --optimizer {options}", optimizer)


@pytest.mark.parametrize(
    ("options", "schedule"),
    [
        ("cosine", lambda rule: lr_scheduler.CosineAnnealingLR(rule, STEPS)),
        ("step", lambda rule: lr_scheduler.MultiStepLR(rule, [10, 15])),
        ("linear", lambda rule: lr_scheduler.LinearLR(rule, 1, 0, STEPS)),
        ("constant --warmup 0.25", lambda rule: lr_scheduler.LinearLR(rule, 0.2, 1, 4)),
        (
            "one-cycle",
            lambda rule: lr_scheduler.OneCycleLR(
                rule, 0.1, STEPS, anneal_strategy="linear", cycle_momentum=False
            ),
        ),
    ],
)
def test_schedules(schuss, options, schedule):
    options = f"--optimizer sgd --lr 0.1 --schedule {options}"
    compare(schuss, *SMALL, 8, options, lambda p: SGD(p, 0.1), schedule)


def test_smoothing_and_clipping(schuss):
    options = "--optimizer sgd --lr 0.1 --label-smoothing 0.2 --clip 0.3"
    compare(schuss, *SMALL, 8, options, lambda p: SGD(p, 0.1), smoothing=0.2, clip=0.3)
