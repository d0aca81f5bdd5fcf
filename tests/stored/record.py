"""python -m tests.stored.record FOLDER stores a model and a checkpoint of each family.

Do that once for each new version of the formats, in a copy of the last folder's inputs. The files
of earlier versions are never written again: test_stored.py opens them all.
"""

import subprocess
import sys
from pathlib import Path

from tests.cli.resnets import write_resnet

# The one instruction set that every machine has.
PORTABLE = ("--instruction-set", "portable")
LAYERS = "conv(2,3) batchnorm relu residual(conv(2,3,pad=1) tanh) maxpool(2) dense(3)"
WHITENED = "mirror whiten(2,2) maxpool(2) relu conv(2,3,pad=1) batchnorm gelu dense(3)"
CASES = {
    "network": ("images.npz", "--model", LAYERS),
    "whitened": ("images.npz", "--model", WHITENED),
    "mlp": ("table.csv", "--model", "dense(2) gelu dense(2)"),
    "logistic": ("table.csv", "--model", "logistic", "--optimizer", "asgd"),
    "lasso": ("sparse.svm", "--model", "lasso"),
    "kmeans": ("images.npz", "--model", "kmeans", "--clusters", "3", "--batch-size", "8"),
    "crf": ("sentences.conll", "--model", "crf"),
}
# A model with frozen layers. They are a ResNet's, two channels wide, with random weights.
PRETRAINED = ("pictures.npz", "--pretrained", "resnet", "--fine-tune", "1", "--effort", "0.1")
# Release 0.1.0 read these otherwise: it rounded times to floats, and took -DOCSTART- for a token.
REREAD = {"times": "times.svm", "documents": "documents.conll"}
# Models of texts.csv. In the first folder, `words` is from before signs and n-grams were terms.
TEXTS = {
    "words": ("--ignore", "tags", "--model", "logistic"),
    "text": ("--ignore", "tags"),
    "labels": ("--ignore", "topic", "--label-separator", "|"),
}
# Detectors of conn.log, which count hosts.
DETECTORS = ("minutes", "hours")
# The folder `study` is what Ctrl-C leaves in the third run of `--vary epochs=0,30,1000000000`.
STUDY = ("--model", "dense(3)", "--hold-out", "0", "--threads", "1")


def main():
    program = Path(__file__).resolve().parents[2] / "build" / "schuss"

    def schuss(*arguments, into=None):
        command = [program, *arguments, *PORTABLE]
        output = subprocess.check_output(command, cwd=sys.argv[1])
        if into:
            Path(sys.argv[1], into).write_bytes(output)

    for name, (data, *options) in CASES.items():
        train = ("train", data, *options, "--schedule", "constant")
        schuss(*train, "--epochs", "2", "--checkpoint", f"{name}.checkpoint")
        schuss(*train, "--epochs", "4", "-o", f"{name}.safetensors")
        schuss("eval", f"{name}.safetensors", data, "--json", into=f"{name}.json")
        schuss("predict", f"{name}.safetensors", data, into=f"{name}.predictions")
    write_resnet(Path(sys.argv[1], "resnet"), widths=(2, 2, 2, 4))
    schuss("train", *PRETRAINED, "-o", "pretrained.safetensors")
    Path(sys.argv[1], "resnet").unlink()
    schuss("eval", "pretrained.safetensors", PRETRAINED[0], "--json", into="pretrained.json")
    for name, options in TEXTS.items():
        model = f"{name}.safetensors"
        schuss("train", "texts.csv", "--text", "text", *options, "-o", model)
        schuss("predict", model, "texts.csv", "--probabilities", into=f"{name}.predictions")
    schuss("detect", "train", "table.csv", "--benign", "no", "-o", "detector.safetensors")
    schuss("detect", "eval", "detector.safetensors", "table.csv", "--json", into="detector.json")
    # In the first folder, the first of these is from before clusters had isolations.
    for name in DETECTORS:
        schuss("detect", "train", "conn.log", "-o", f"{name}.safetensors")
        schuss("detect", "score", f"{name}.safetensors", "conn.log", into=f"{name}.alerts")


if __name__ == "__main__":
    main()
