"""Tiny ResNets with random weights, under timm's names, and pictures for them."""

import numpy as np
from PIL import Image
from safetensors.numpy import save_file

COLOURS = {"blue": (40, 60, 200), "green": (50, 190, 60), "red": (210, 50, 40)}


def resnet_tensors(widths=(8, 8, 16, 24), blocks=(1, 1, 1, 2), bottleneck=False, seed=0):
    random = np.random.default_rng(seed)
    tensors = {}

    def add(convolution, normalisation, outputs, inputs, size):
        spread = np.sqrt(1.5 / (inputs * size * size))
        tensors[f"{convolution}.weight"] = random.normal(0, spread, (outputs, inputs, size, size))
        for part in ("weight", "running_var"):
            tensors[f"{normalisation}.{part}"] = random.uniform(0.6, 1.4, outputs)
        for part in ("bias", "running_mean"):
            tensors[f"{normalisation}.{part}"] = random.normal(0, 0.2, outputs)

    add("conv1", "bn1", channels := widths[0], 3, 7)
    for stage, (width, count) in enumerate(zip(widths, blocks, strict=True), 1):
        plan = [(width, 1), (width, 3), (4 * width, 1)] if bottleneck else [(width, 3)] * 2
        for block in range(count):
            name, inputs = f"layer{stage}.{block}", channels
            for i, (outputs, size) in enumerate(plan, 1):
                add(f"{name}.conv{i}", f"{name}.bn{i}", outputs, channels, size)
                channels = outputs
            if channels != inputs or (stage > 1 and block == 0):
                add(f"{name}.downsample.0", f"{name}.downsample.1", channels, inputs, 1)
    tensors |= {"fc.weight": np.zeros((10, channels)), "fc.bias": np.zeros(10)}
    return {name: values.astype(np.float32) for name, values in tensors.items()}


def write_resnet(path, **design):
    save_file(resnet_tensors(**design), path)
    return path


def tinted(random, colour, height, width):
    """Blocks of noise around one of COLOURS."""
    blocks = np.clip(COLOURS[colour] + random.normal(0, 50, (6, 6, 3)), 0, 255)
    return Image.fromarray(blocks.astype(np.uint8)).resize((width, height), Image.NEAREST)


def write_photos(folder, each, seed=0):
    """A subfolder for each colour, of pictures in many sizes. Returns their paths, in order."""
    random = np.random.default_rng(seed)
    paths = []
    for colour in COLOURS:
        (folder / colour).mkdir(parents=True)
        for i in range(each):
            paths.append(folder / colour / f"{i:03}.{'png' if i % 2 else 'jpg'}")
            tinted(random, colour, *random.integers(40, 120, 2)).save(paths[-1])
    return paths
