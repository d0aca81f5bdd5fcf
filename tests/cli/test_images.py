"""Pictures read as Pillow reads them, and a folder's faults are named."""

import io
import os
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps
from safetensors.numpy import save_file

from benchmarks.images import write_idx

RANDOM = np.random.default_rng(0)
QUICK = ("--model", "logistic", "--epochs", 1)
HEIGHT, WIDTH = 7, 9


def smooth(width, height, channels=3):
    coarse = RANDOM.integers(0, 256, (4, 5, channels), dtype=np.uint8)
    planes = [Image.fromarray(coarse[..., c]).resize((width, height)) for c in range(channels)]
    return Image.merge({1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}[channels], planes)


class Mirror:
    """A linear model whose probabilities give away each pixel that it was shown."""

    def __init__(self, schuss, channels, white=255):
        self.schuss, self.shape, self.white = schuss, (channels, HEIGHT, WIDTH), white
        size = channels * HEIGHT * WIDTH
        weight = np.eye(size + 1, size, -1, dtype="f4") / white
        save_file({"weight": weight, "bias": np.zeros(size + 1, "f4")}, schuss.folder / "start")
        images = RANDOM.random((2 * size + 2, *self.shape)) * white
        np.savez(schuss.folder / "a.npz", x=images, y=np.arange(len(images)) % (size + 1))
        options = "--model logistic --scale none --init start --epochs 0 -o mirror"
        schuss("train", "a.npz", *options.split())

    def __call__(self, file, *options):
        done = self.schuss("predict", "mirror", file, "--probabilities", *options)
        row = done.stdout.split()[1]
        logs = np.log(np.array(row.split(",")[2:], float))
        return (255 * (logs[1:] - logs[0])).reshape(self.shape)

    def expects(self, image):
        if image.has_transparency_data:
            image = Image.alpha_composite(
                Image.new("RGBA", image.size, "white"), image.convert("RGBA")
            )
        image = ImageOps.exif_transpose(image).convert("RGB" if self.shape[0] == 3 else "L")
        pixels = np.atleast_3d(image.resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR))
        return pixels.transpose(2, 0, 1)

    def check(self, image, name, within=1.1, **options):
        image.save(self.schuss.folder / name, **options)
        expected = self.expects(Image.open(self.schuss.folder / name))
        np.testing.assert_allclose(self(name), expected, atol=within, err_msg=name)


@pytest.mark.parametrize("channels", [1, 3])
def test_every_kind_of_picture_reads_as_in_pillow(schuss, channels):
    mirror = Mirror(schuss, channels)
    colour = smooth(WIDTH, HEIGHT)
    for mode in ("1", "L", "P", "RGB"):
        mirror.check(colour.convert(mode), f"{mode}.png", 0.01 if channels == 3 else 1.1)
    mirror.check(colour.convert("L").quantize(4), "grey-palette.png", 0.01, bits=2)
    mirror.check(colour.quantize(8), "clear-palette.png", transparency=2)
    mirror.check(colour, "clear-colour.png", transparency=colour.getpixel((2, 2)))
    for count in (2, 4):
        mirror.check(smooth(WIDTH, HEIGHT, count), f"alpha-{count}.png")
    for mode in ("L", "RGB", "CMYK"):
        mirror.check(colour.convert(mode), f"{mode}.JPG")
    mirror.check(colour, "progressive.jpeg", progressive=True)
    mirror.check(colour, "really-png.jpg", format="png")


def filtered_rows(samples, bits):
    """The samples as PNG stores them. The rows take its five filters in turn."""
    height, _, channels = samples.shape
    digits = samples[..., None] >> np.arange(bits)[::-1] & 1
    stored = np.packbits(digits.reshape(height, -1), axis=1)
    pixels = stored.reshape(height, -1, max(1, channels * bits // 8)).astype(int)
    padded = np.pad(pixels, ((1, 0), (1, 0), (0, 0)))
    left, up, corner = near = np.stack([padded[1:, :-1], padded[:-1, 1:], padded[:-1, :-1]])
    paeth = np.abs(left + up - corner - near).argmin(0).choose(near)
    guesses = [0 * left, left, up, (left + up) // 2, paeth]
    return b"".join(
        bytes([kind]) + (pixels[y] - guesses[kind][y]).astype("u1").tobytes()
        for y, kind in enumerate((4 + np.arange(height)) % 5)
    )


def filtered_png(pixels):
    return png_file(zlib.compress(filtered_rows(pixels, 8)), 8, pixels.shape[2] - 1)


def png_file(data, bits, colour_type, interlaced=False):
    """Its data comes in chunks of a few bytes."""
    header = struct.pack(">II5B", WIDTH, HEIGHT, bits, colour_type, 0, 0, interlaced)
    parts = [b"IDAT" + data[first : first + 7] for first in range(0, len(data), 7)]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in [b"IHDR" + header, *parts, b"IEND"]
    )


@pytest.mark.parametrize("interlaced", [False, True])
def test_pngs_that_pillow_cannot_write(schuss, interlaced):
    mirror = Mirror(schuss, 3)
    # Adam7's passes: the first row and column of each, and its steps down and across.
    passes = zip(
        (0, 0, 4, 0, 2, 0, 1),
        (0, 4, 0, 2, 0, 1, 0),
        (8, 8, 8, 4, 4, 2, 2),
        (8, 8, 4, 4, 2, 2, 1),
        strict=True,
    )
    passes = list(passes) if interlaced else [(0, 0, 1, 1)]
    for bits in (1, 2, 4, 8, 16):
        for colour_type, channels in ((0, 1), (4, 2), (2, 3), (6, 4)) if bits >= 8 else [(0, 1)]:
            pixels = RANDOM.integers(0, 2**bits, (HEIGHT, WIDTH, channels))
            parts = [pixels[y::down, x::across] for y, x, down, across in passes]
            data = zlib.compress(b"".join(filtered_rows(part, bits) for part in parts))
            (schuss.folder / "a.png").write_bytes(png_file(data, bits, colour_type, interlaced))
            shares = pixels.transpose(2, 0, 1) / (2**bits - 1)
            if channels % 2 == 0:
                shares = 1 - (1 - shares[:-1]) * shares[-1]
            expected = np.broadcast_to(255 * shares, mirror.shape)
            for options in ((), ("--instruction-set", "portable")):
                seen = mirror("a.png", *options)
                np.testing.assert_allclose(seen, expected, atol=0.01 + 130 / 2 ** max(bits, 8))


@pytest.mark.parametrize("channels", [1, 3])
def test_each_png_filter_is_undone(schuss, channels):
    mirror = Mirror(schuss, channels)
    for levels in (4, 256):  # Few levels make ties in Paeth's filter.
        pixels = RANDOM.integers(0, levels, (HEIGHT, WIDTH, channels))
        (schuss.folder / "a.png").write_bytes(filtered_png(pixels))
        for options in ((), ("--instruction-set", "portable")):
            seen = mirror("a.png", *options)
            np.testing.assert_allclose(seen, pixels.transpose(2, 0, 1), atol=0.01)


def test_resizing_filters_as_pillow_does(schuss):
    mirror = Mirror(schuss, 3)
    for size in [(1, 1), (4, 3), (9, 20), (10, 8), (200, 5), (333, 217)]:
        noise = RANDOM.integers(0, 256, (*size[::-1], 3), dtype=np.uint8)
        mirror.check(Image.fromarray(noise), "noise.png")
    for size in [(40, 32), (803, 601)]:
        mirror.check(smooth(*size), "photo.jpg", within=3, quality=95)


@pytest.mark.parametrize("name", ["turned.png", "turned.jpg"])
def test_pictures_are_turned_upright(schuss, name):
    mirror = Mirror(schuss, 3)
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif.endian = "<>"[orientation % 2]
        exif[0x112] = orientation
        mirror.check(smooth(13, 11), name, exif=exif.tobytes())


def test_sixteen_bits_are_kept_and_white_follows_the_training_data(schuss):
    levels = RANDOM.integers(0, 4096, (HEIGHT, WIDTH), dtype=np.uint16)
    Image.fromarray(levels).save(schuss.folder / "deep.png")
    for white in (1, 255, 65535):
        np.testing.assert_allclose(Mirror(schuss, 1, white)("deep.png")[0], levels / 257, atol=1e-3)
    np.savez(schuss.folder / "a.npz", x=RANDOM.normal(size=(20, 5, 5)), y=np.arange(20) % 2)
    schuss("train", "a.npz", *QUICK, "-o", "model")
    assert "not brightnesses" in schuss.error("predict", "model", "deep.png")


def write_folder(folder, images, labels):
    for row, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / str(label) / f"{row:03}.png")
    return folder


@pytest.fixture
def bars():
    """White bars on black, in three classes by their place."""
    labels = np.repeat(np.arange(3), 40)
    images = np.zeros((120, 12, 12), np.uint8)
    for image, label in zip(images, labels, strict=True):
        image[2 + 3 * label : 4 + 3 * label, 2:10] = RANDOM.integers(150, 256, (2, 8))
    return images, labels


def test_a_folder_trains_as_its_arrays_do_whatever_strays_it_has(schuss, bars):
    images, labels = bars
    write_idx(schuss.folder / "idx", images, labels)
    write_idx(schuss.folder / "idx", images[::7], labels[::7], "t10k")
    train = write_folder(schuss.folder / "set" / "Train", images, labels)
    write_folder(schuss.folder / "set" / "test", images[::7], labels[::7])
    for stray in [
        ".DS_Store",
        "0/Thumbs.db",
        "0/._000.png",
        ".git/a.png",
        "__MACOSX/a.png",
        "notes/a.txt",
    ]:
        (train / stray).parent.mkdir(exist_ok=True)
        (train / stray).write_text("stray")
    smooth(50, 50).save(train / "preview.png")
    os.mkfifo(train / "1" / "pipe.png")
    (train / "0" / "loop").symlink_to(train)
    (train / "0" / "other").symlink_to(train / "1")
    expected = schuss.json("train", "idx", *QUICK)
    for threads in (1, 3):
        result = schuss.json("train", "set", *QUICK, "--threads", threads, "-o", "model")
        assert (result["train"], result["test"]) == (expected["train"], expected["test"])
    rows = schuss("predict", "model", "set").stdout.split()
    assert rows[:2] == ["prediction,file", "0,set/test/0/000.png"]


def test_a_table_labels_pictures_by_name_and_never_by_order(schuss, bars):
    names = np.array(["ant", "bee", "cat"])[bars[1]]
    write_folder(schuss.folder / "sorted", bars[0], names)
    write_folder(schuss.folder / "flat", bars[0], ["."] * 120)
    expected = schuss.json("train", "sorted", *QUICK)["train"]
    for header, form in [([], "{:03}.png"), (["id,kind"], "{:03}"), (["a,b"], "flat/{:03}.png")]:
        rows = [f"{form.format(row)},{names[row]}" for row in RANDOM.permutation(120)]
        (schuss.folder / "a.csv").write_text("\n".join(header + rows))
        assert schuss.json("train", "flat", "--labels", "a.csv", *QUICK)["train"] == expected
    (schuss.folder / "a.csv").write_text("\n".join(names))
    assert "two columns" in schuss.error("train", "flat", "--labels", "a.csv")


def test_a_drawing_is_matched_to_the_training_images(schuss, bars):
    schuss("train", write_idx(schuss.folder / "idx", *bars), "--model", "logistic", "-o", "model")
    (schuss.folder / "new").mkdir()
    for label in range(3):
        bar = Image.fromarray(bars[0][40 * label]).resize((300, 280))
        bar.convert("RGB").save(schuss.folder / "new" / f"{label}-chalk.jpg")
        ImageOps.invert(bar).save(schuss.folder / "new" / f"{label}-ink.png")
        for pen in ("black", "white"):
            clear = Image.new("RGBA", bar.size, pen)
            clear.putalpha(bar)
            clear.save(schuss.folder / "new" / f"{label}-{pen}.png")
    done = schuss("predict", "model", "new")
    assert [row[0] for row in done.stdout.split()[1:]] == list("000011112222")
    assert "6 of 12 pictures inverted" in done.stderr
    with open(schuss.folder / "new" / "2-ink.png", "rb") as file:
        assert (
            schuss.start("predict", "model", "-", stdin=file).communicate()[0].split()[1] == "2,-"
        )
    assert "inverted" not in schuss("predict", "model", "new", "--invert", "no").stderr


def test_mixed_pictures_take_the_median_size_and_any_colour(schuss, bars):
    folder = write_folder(schuss.folder / "set", *bars)
    smooth(40, 30).save(folder / "2" / "119.png")  # The sample of headers leaves the last one out.
    assert "images of 3x12x12" in schuss("train", "set", *QUICK).stdout
    assert "images of 3x5x8" in schuss("train", "set", *QUICK, "--image-size", "8x5").stdout
    for name in ("bus", "train"):
        (schuss.folder / "photos" / name).mkdir(parents=True)
        smooth(800, 200).save(schuss.folder / "photos" / name / "a.jpg")
    assert "images of 3x64x256" in schuss("train", "photos", *QUICK).stdout


def encoded(format):
    file = io.BytesIO()
    smooth(64, 64).save(file, format)
    return file.getvalue()


def with_size(file, side):
    if file.startswith(b"\xff"):
        place = file.index(b"\xff\xc0") + 5
        return file[:place] + struct.pack(">HH", side, side) + file[place + 4 :]
    header = b"IHDR" + struct.pack(">II", side, side) + file[24:29]
    return file[:12] + header + struct.pack(">I", zlib.crc32(header)) + file[33:]


def test_an_unreadable_picture_is_named(schuss, bars):
    folder = write_folder(schuss.folder / "set", bars[0][::10], bars[1][::10])
    expected = schuss.json("train", "set", *QUICK, "-o", "model")["train"]
    png, jpeg = encoded("png"), encoded("jpeg")
    for contents, cause in [
        (b"", "it is empty"),
        (b"<html>404</html>", "neither PNG nor JPEG"),
        (png[:-200], "truncated"),
        (jpeg[:-200], "truncated"),
        (png[:200] + b"damage" + png[206:], "damaged"),
        (with_size(png, 2**31 - 1), "2147483647 x 2147483647 pixels, past the limit"),
        (with_size(jpeg, 65000), "65000 x 65000 pixels, past the limit"),
        (with_size(png, 11000), "damaged"),
        (with_size(jpeg, 11000), "damaged"),
    ]:
        (folder / "1" / "bad.png").write_bytes(contents)
        for command in (("train", "set"), ("predict", "model", "set/1/bad.png")):
            message = schuss.error(*command)
            assert "set/1/bad.png" in message and cause in message
    assert schuss.json("train", "set", *QUICK, "--skip-unreadable")["train"] == expected


def test_other_commands_do_not_load_the_decoders(schuss):
    schuss.environment["LD_DEBUG"] = "files"
    loaded = schuss("--version").stderr
    assert "libc.so" in loaded and "libjpeg" not in loaded
