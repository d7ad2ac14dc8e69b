"""Folders and tables of images. Pillow writes the files, and says what they hold."""

import csv
import io
import random
import struct
import zlib
from pathlib import Path

import pytest
from conftest import as_json, lamella
from PIL import Image, ImageOps

QUICK = ("--learner", "backprop", "--hidden", 4, "--epochs", 30, "--learning-rate", 0.01)
SIDE = 8


def stripe(kind, seed, size=(12, 10)):
    """A noisy image with a bright half: the left or the top."""
    draw = random.Random(seed)
    image = Image.new("L", size)
    image.putdata([draw.randrange(100) for _ in range(size[0] * size[1])])
    image.paste(220, (0, 0, size[0] // 2, size[1]) if kind == "left" else (0, 0, size[0], 4))
    return image


def folder_of(name, classes=("left", "top"), count=6):
    endings = ["png", "jpg", "pgm", "PNG", "jpeg", "ppm"]
    for label, kind in zip(classes, ("left", "top"), strict=True):
        Path(name, label).mkdir(parents=True)
        for i in range(count):
            image = stripe(kind, f"{name}{i}")
            image = image.convert(["L", "RGB", "L", "RGBA", "L", "RGB"][i % 6])
            image.save(f"{name}/{label}/{i}.{endings[i % 6]}")
    return name


def rows(*words):
    return list(csv.DictReader(io.StringIO(lamella("predict", *words).stdout)))


@pytest.fixture
def seen():
    """What a model takes from a file: its pixels in colour at 8 x 8, from 0 to 255."""
    net = "pixels = join(input) output = dense(pixels)"
    shape = ("--image-size", SIDE, "--colour", "yes", "--scale", "none")
    lamella("train", folder_of("some"), "--net", net, "--epochs", 0, *shape, "-o", "eye.lamella")

    def pixels(path):
        (row,) = rows("eye.lamella", path, "--activations", "pixels")
        return [255 * float(value) for name, value in row.items() if name.startswith("pixels_")]

    return pixels


def as_pillow_has_it(image):
    return list(image.convert("RGB").resize((SIDE, SIDE), Image.BILINEAR).tobytes())


def colourful(size=(24, 16)):
    across, down = (Image.linear_gradient("L").rotate(a).resize(size) for a in (90, 0))
    return Image.merge("RGB", [across, down, Image.radial_gradient("L").resize(size)])


def png(pixels, interlaced=False, chunks=()):
    """A 16-bit PNG of rows of pixels, each of which is grey or RGB, perhaps with an alpha."""
    adam7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)]
    passes = [*adam7, (0, 1, 1, 2)] if interlaced else [(0, 0, 1, 1)]
    lines = [row[x::across] for x, y, across, down in passes for row in pixels[y::down]]
    data = b"".join(
        b"\0" + b"".join(value.to_bytes(2, "big") for pixel in line for value in pixel)
        for line in lines
    )
    colour_type = [0, 4, 2, 6][len(pixels[0][0]) - 1]
    header = struct.pack(">IIBBBBB", len(pixels[0]), len(pixels), 16, colour_type, 0, 0, interlaced)
    parts = [b"IHDR" + header, *chunks, b"IDAT" + zlib.compress(data), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(part) - 4) + part + struct.pack(">I", zlib.crc32(part))
        for part in parts
    )


def jpeg(image, **options):
    image.save(saved := io.BytesIO(), "JPEG", **options)
    return saved.getvalue()


def test_a_folder_of_mixed_files_trains_and_predicts():
    folder_of("train")
    Path("train/.git").mkdir()
    for litter in [".DS_Store", "left/._0.png", "top/Thumbs.db", ".git/1.png", "README.txt"]:
        Path("train", litter).write_bytes(b"\0")
    trained = as_json("train", "train/", *QUICK)
    assert (trained["model"], trained["rows"]) == ("train.lamella", 12)
    assert trained["columns"][0]["detail"] == "as 12 x 10 pixels, grey"
    assert [note for note in trained["notes"] if "passed over" in note] == [
        "passed over 1 file not named as PNG, JPEG, PGM or PPM: 'README.txt'"
    ]
    assert as_json("evaluate", "train.lamella", folder_of("test"))["accuracy"] == 1

    Path("new").mkdir()
    stripe("top", 1, (36, 11)).save("new/b.png")
    stripe("left", 1, (5, 40)).save("new/a.jpg")
    answers = [(row["image"], row["prediction"]) for row in rows("train.lamella", "new")]
    assert answers == [("a.jpg", "left"), ("b.png", "top")]


@pytest.mark.parametrize("learner", ["svm", "logistic", "perceptron"])
def test_other_learners_take_images(learner):
    lamella("train", folder_of("train"), "--learner", learner)
    assert as_json("evaluate", "train.lamella", folder_of("test"))["accuracy"] == 1


@pytest.mark.parametrize("names", [("NA", "none"), ("0.5", "1.5"), ("Cat", "cat")])
def test_every_subfolder_is_a_class(names):
    trained = as_json("train", folder_of("train", names), *QUICK)
    assert trained["targets"][0]["classes"] == list(names)


def test_a_table_has_paths_from_its_own_folder():
    folder_of("data/photos")
    paths = sorted(Path("data").glob("photos/*/*"))
    lines = [f"{path.relative_to('data')},{path.parent.name}\n" for path in paths]
    Path("data/list.csv").write_text("file,side\n" + "".join(lines) + ",top\n")
    trained = as_json("train", "data/list.csv", "--target", "side", *QUICK)
    assert trained["columns"][0]["kind"] == "image"
    assert any("1 cell with no path" in note for note in trained["notes"])
    assert as_json("evaluate", "list.lamella", folder_of("test"))["accuracy"] == 1

    Path("data/windows.csv").write_text(Path("data/list.csv").read_text().replace("/", "\\"))
    assert rows("list.lamella", "data/windows.csv") == rows("list.lamella", "data/list.csv")
    Path("moved.csv").write_text(Path("data/list.csv").read_text())
    assert "there is no file 'photos/left/0.png'" in lamella("inspect", "moved.csv").stderr
    lamella("predict", "list.lamella", "data/list.csv", "-o", paths[0], status=2)

    paths[3].unlink()
    refused = lamella("predict", "list.lamella", "data/list.csv", status=1)
    assert f"line 5: cannot read the image {paths[3]}: No such file" in refused.stderr


def test_each_format_gives_the_pixels_that_pillow_sees(seen):
    image = colourful()
    files = {
        "rgb.png": image,
        "palette.png": image.quantize(64),
        "grey.png": image.convert("L"),
        "bits.png": image.convert("1"),
        "small.png": image.resize((3, 5)),
        "grey.pgm": image.convert("L"),
        "rgb.ppm": image,
        "rgb.jpg": image,
        "inks.jpg": image.convert("CMYK"),
    }
    for name, own in files.items():
        own.save(name)
        assert seen(name) == pytest.approx(as_pillow_has_it(Image.open(name)), abs=1.5), name
    image.resize((900, 700)).save("large.jpg", progressive=True)
    assert seen("large.jpg") == pytest.approx(as_pillow_has_it(Image.open("large.jpg")), abs=3)


def test_depth_and_transparency_do_not_change_a_pixel(seen):
    Image.new("I;16", (4, 4), 51 * 257).save("deep.png")
    Path("deep.pgm").write_bytes(b"P5 1 1 1000\n\0\xc8")
    Path("spelled.pgm").write_bytes(b"P2\r\n# by hand\r\n2 1\r\n5\r\n1 1\r\n")
    for name in ["deep.png", "deep.pgm", "spelled.pgm"]:
        assert seen(name) == pytest.approx([51] * 3 * SIDE**2, abs=0.01), name
    Image.new("RGBA", (4, 4), (9, 9, 9, 0)).save("clear.png")
    assert seen("clear.png") == pytest.approx([255] * 3 * SIDE**2)


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_16_bit_png_keeps_its_darkest_shades(seen, interlaced, channels):
    draw = random.Random(0)
    pixels = [[draw.sample(range(120), channels) for _ in range(SIDE)] for _ in range(SIDE)]
    Path("dark.png").write_bytes(png(pixels, interlaced))
    expected = [value for row in pixels for pixel in row for value in pixel * (3 // channels)]
    assert [257 * value for value in seen("dark.png")] == pytest.approx(expected, abs=0.01)


def test_a_png_is_blended_and_corrected_in_linear_light(seen):
    Path("veil.png").write_bytes(png([[[0, 32768]]]))
    Path("linear.png").write_bytes(png([[[32768]]], chunks=[b"gAMA" + struct.pack(">I", 100_000)]))
    for name in ["veil.png", "linear.png"]:
        assert seen(name) == pytest.approx([186] * 3 * SIDE**2, abs=0.2), name


def test_a_harmless_flaw_of_a_jpeg_does_not_hide_a_cut(seen):
    whole = jpeg(stripe("top", 0, (64, 64)))
    flawed = whole.replace(b"\xff\xdb", b"\1\2\xff\xdb", 1)
    for name, data in {"whole": whole, "flawed": flawed, "cut": flawed[: len(flawed) // 2]}.items():
        Path(f"{name}.jpg").write_bytes(data)
    assert seen("flawed.jpg") == seen("whole.jpg")
    assert "Premature end" in lamella("predict", "eye.lamella", "cut.jpg", status=1).stderr


def test_a_jpeg_may_have_any_chroma_sampling(seen):
    # With 4 x 2 blocks of grey to one of each chroma, and tables in which one zero bit is a
    # difference of 0 or the end of a block, 20 zero bits are a grey image of 32 x 16.
    def segment(marker, data):
        return bytes([0xFF, marker]) + struct.pack(">H", len(data) + 2) + data

    one_code = b"\1" + bytes(16)
    Path("rare.jpg").write_bytes(
        b"\xff\xd8"
        + segment(0xDB, b"\0" + b"\1" * 64)
        + segment(0xC0, struct.pack(">BHHB", 8, 16, 32, 3) + b"\1\x42\0\2\x11\0\3\x11\0")
        + segment(0xC4, b"\0" + one_code + b"\x10" + one_code)
        + segment(0xDA, b"\3\1\0\2\0\3\0\0\x3f\0")
        + b"\0\0\x0f\xff\xd9"
    )
    assert seen("rare.jpg") == pytest.approx([128] * 3 * SIDE**2, abs=0.01)


def test_the_exif_tag_is_found_after_fill_bytes_and_in_a_png(seen):
    exif = Image.Exif()
    exif[0x0112] = 6
    colourful().save("photo.png", exif=exif)
    upright = as_pillow_has_it(ImageOps.exif_transpose(Image.open("photo.png")))
    assert seen("photo.png") == pytest.approx(upright, abs=1.5)
    photo = jpeg(colourful(), exif=exif)
    Path("photo.jpg").write_bytes(photo)
    for filler in [b"\xff", b"\1\2"]:
        Path("filled.jpg").write_bytes(photo.replace(b"\xff\xe1", filler + b"\xff\xe1", 1))
        assert seen("filled.jpg") == seen("photo.jpg")


def test_a_photo_is_turned_as_its_camera_says(seen):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif.endian = "<>"[orientation % 2]
        exif[0x0112] = orientation
        colourful().save("photo.jpg", exif=exif)
        upright = ImageOps.exif_transpose(Image.open("photo.jpg"))
        assert seen("photo.jpg") == pytest.approx(as_pillow_has_it(upright), abs=1.5), orientation


@pytest.mark.parametrize("name", ["0.png", "1.jpg", "2.pgm"])
@pytest.mark.parametrize("share", [0, 0.3, 0.85])
def test_a_file_that_is_cut_short_is_named(name, share):
    path = Path(folder_of("train"), "top", name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert f"cannot read the image {path}" in lamella("train", "train", *QUICK, status=1).stderr
    assert not Path("train.lamella").exists()


def test_what_is_no_set_of_images_is_refused():
    Path("flat").mkdir()
    assert "no PNG, JPEG" in lamella("train", "flat", status=1).stderr
    stripe("top", 0).save("flat/a.png")
    assert "a subfolder for each class" in lamella("train", "flat", status=1).stderr
    Path(folder_of("train"), "top", "huge.pgm").write_bytes(b"P5 999999 999999 255\n")
    assert "999999 x 999999 pixels" in lamella("train", "train", status=1).stderr
    for part in ("train", "test"):
        folder_of(f"split/{part}")
    assert "such as 'split/train'" in lamella("train", "split", status=1).stderr
