"""Files of weights are taken and refused as the format's own library does."""

import struct

import pytest
import safetensors

WEIGHT = '"weight":{"dtype":"F32","shape":[1,1],"data_offsets":[0,4]}'
BIAS = '"bias":{"dtype":"F32","shape":[1],"data_offsets":[4,8]}'
HEADER = f"{{{WEIGHT},{BIAS}}}"


def train_from(schuss, header, status):
    file = struct.pack(f"<Q{len(header)}s2f", len(header), header.encode(), 2, 3)
    (schuss.folder / "start").write_bytes(file)
    options = "--model least-squares --scale none --init start --epochs 0 -o model"
    schuss("train", "-", *options.split(), input="x,y\n1,5\n4,11\n", status=status)
    return file


@pytest.mark.parametrize(
    "header",
    [
        HEADER + "   ",
        f'{{{BIAS},"__metadata__":null,{WEIGHT}}}',
        f'{{{BIAS},"__metadata__":{{"note":"\\u00e9"}},{WEIGHT}}}',
        HEADER.replace('"dtype"', '"more":1,"dtype"'),
    ],
)
def test_what_the_format_allows(schuss, header):
    assert len(safetensors.deserialize(train_from(schuss, header, status=0))) == 2
    assert schuss("predict", "model", "-", input="x\n10\n").stdout.split() == ["prediction", "23"]


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("[1,1]", "[1.5,1]"),
        ("[1,1]", "[true,1]"),
        ("[4,8]", "[4,8,9]"),
        ("[4,8]", "[0,4]"),
        ('"dtype":"F32"', '"dtype":"I32","dtype":"F32"'),
        ('{"weight"', '{"__metadata__":{"epochs":3},"weight"'),
    ],
)
def test_what_the_format_forbids(schuss, good, bad):
    file = train_from(schuss, HEADER.replace(good, bad), status=1)
    with pytest.raises(safetensors.SafetensorError):
        safetensors.deserialize(file)
