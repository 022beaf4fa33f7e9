"""PNG in each of its forms, against an encoder and a decoder of the tests' own."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import arrjit
from command_line import ROOT, fails, succeeds
from harness import random_array

GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
LANES = {GREY: [0, 0, 0, 1], RGB: [0, 1, 2, 3], GREY_ALPHA: [0, 0, 0, 1], RGBA: [0, 1, 2, 3]}
CHANNELS = {GREY: 1, GREY_ALPHA: 2, RGB: 3, RGBA: 4}
FORMS = [(GREY, 1), (GREY, 2), (GREY, 4), *((c, d) for c in CHANNELS for d in (8, 16))]
ADAM7 = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2)]
ADAM7.append((1, 2, 0, 1))


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


GAMMA = chunk(b"gAMA", struct.pack(">I", 100_000))


def scanlines(samples, depth):
    bits = samples[..., None] >> np.arange(depth)[::-1] & 1
    return b"".join(b"\0" + np.packbits(row.ravel()).tobytes() for row in bits if row.size)


def png(samples, depth, colour, before=b"", after=b"", interlace=0, size=None):
    size = size or samples.shape[1::-1]
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *size, depth, colour, 0, 0, interlace))
    passes = [samples[y::dy, x::dx] for y, dy, x, dx in ADAM7] if interlace else [samples]
    pixels = chunk(b"IDAT", zlib.compress(b"".join(scanlines(part, depth) for part in passes)))
    return b"\x89PNG\r\n\x1a\n" + header + before + pixels + after + chunk(b"IEND", b"")


def chunks(path):
    """All but the pixels."""
    rest, found = Path(path).read_bytes()[8:], {}
    while rest:
        size, kind = struct.unpack(">I4s", rest[:8])
        found[kind.decode()], rest = rest[8 : 8 + size], rest[12 + size :]
    del found["IDAT"], found["IEND"]
    return found


def form_of(path):
    depth, colour = chunks(path)["IHDR"][8:10]
    return colour, depth


def random_samples(colour, depth):
    return np.random.default_rng(0).integers(0, 2**depth, (9, 11, CHANNELS.get(colour, 1)))


def run(expression, source="in.png", destination="in.png"):
    succeeds("run", "-e", expression, f"x={source}", "-o", destination)


def pixels(path):
    run("x", path, "x=out.npy")
    image = np.load("out.npy")
    assert image.dtype == (arrjit.ushort4 if form_of(path)[1] == 16 else arrjit.uchar4)
    return image[..., None].view(image.dtype["x"])


def check_flipping_in_place(contents, expected):
    """The file is read as `expected`, and changes in nothing but its pixels."""
    Path("in.png").write_bytes(contents)
    np.testing.assert_array_equal(pixels("in.png"), expected)
    before = chunks("in.png")
    run("x[::-1]")
    assert chunks("in.png") == before
    np.testing.assert_array_equal(pixels("in.png"), expected[::-1])


def expanded(samples, colour, depth):
    most = 65535 if depth == 16 else 255
    opaque = np.full(samples.shape[:2], most)
    return np.dstack([samples * most // (2**depth - 1), opaque])[..., LANES[colour]]


@pytest.mark.parametrize("interlace", [0, 1])
@pytest.mark.parametrize(("colour", "depth"), FORMS)
def test_each_colour_type_and_depth(colour, depth, interlace):
    samples = random_samples(colour, depth)
    contents = png(samples, depth, colour, GAMMA, interlace=interlace)
    check_flipping_in_place(contents, expanded(samples, colour, depth))


@pytest.mark.parametrize(("colour", "depth"), [form for form in FORMS if form[0] in (GREY, RGB)])
def test_a_transparent_colour(colour, depth):
    samples = random_samples(colour, depth)
    key = samples[2, 3]
    expected = expanded(samples, colour, depth)
    expected[(samples == key).all(-1), 3] = 0
    table = chunk(b"tRNS", key.astype(">u2").tobytes())
    check_flipping_in_place(png(samples, depth, colour, table), expected)


@pytest.mark.parametrize("depth", [1, 2, 4, 8])
def test_a_palette(depth):
    palette = random_array((2**depth, 4), np.uint8)
    palette[-1, 3] = 7
    entries = random_samples(PALETTE, depth)
    tables = chunk(b"PLTE", palette[:, :3].tobytes()) + chunk(b"tRNS", palette[:, 3].tobytes())
    check_flipping_in_place(png(entries, depth, PALETTE, tables), palette[entries[..., 0]])


METADATA = (
    GAMMA
    + chunk(b"iCCP", b"profile\0\0" + zlib.compress(b"not read"))
    + chunk(b"pHYs", struct.pack(">IIB", 11811, 11811, 1))
    + chunk(b"bKGD", b"\0\1")
    + chunk(b"eXIf", b"MM\0*\0\0\0\x08\0\0")
    + chunk(b"prVt", b"x" * 9_000_000)
)


def test_an_image_that_is_replaced_keeps_its_metadata():
    samples = random_samples(GREY, 8)
    contents = png(samples, 8, GREY, METADATA, chunk(b"tEXt", b"Title\0Depth"))
    check_flipping_in_place(contents, expanded(samples, GREY, 8))


@pytest.mark.parametrize(("colour", "depth"), [(GREY, 2), (GREY, 8), (GREY, 16), (PALETTE, 8)])
@pytest.mark.parametrize("lane", "xw")
def test_pixels_that_the_old_form_cannot_hold(colour, depth, lane):
    """A chunk that describes the old samples goes, as does one that only its maker could mend."""
    palette = chunk(b"PLTE", random_array(768, np.uint8).tobytes()) if colour == PALETTE else b""
    extra = GAMMA + palette + chunk(b"sBIT", b"\2") + chunk(b"iDOT", b"") + chunk(b"prVt", b"")
    Path("in.png").write_bytes(png(random_samples(colour, depth), depth, colour, extra))
    expected = pixels("in.png")
    expected[..., "xyzw".index(lane)] ^= 1
    run(f"x.{lane} ^= 1", destination="x=in.png")
    assert form_of("in.png") == (RGBA, max(depth, 8))
    assert set(chunks("in.png")) == {"IHDR", "gAMA", "prVt"}
    np.testing.assert_array_equal(pixels("in.png"), expected)


def test_a_new_file_takes_only_the_colour_space():
    Path("in.png").write_bytes(png(random_samples(RGB, 8), 8, RGB, METADATA))
    run("x", destination="copy.png")
    assert set(chunks("copy.png")) == {"IHDR", "gAMA", "iCCP"}
    assert form_of("copy.png") == (RGBA, 8)
    run("x.x > 9", destination="mask.png")
    assert set(chunks("mask.png")) == {"IHDR"}


@pytest.mark.parametrize("destination", ["in.png", "copy.png"])
def test_a_depth_map_stays_one(destination):
    depths = random_array((40, 50), np.uint16)
    Image.fromarray(depths).save("in.png")
    run("x", destination=destination)
    with Image.open(destination) as image:
        np.testing.assert_array_equal(image, depths)


@pytest.mark.parametrize(
    "example", [("blur.arr", "sigma=1.0"), ("resize.arr", "height=9", "width=11")]
)
def test_the_examples_keep_sixteen_bits(example):
    Image.fromarray(np.full((9, 11), 40_001, np.uint16)).save("in.png")
    succeeds(
        "run", ROOT / "docs/examples" / example[0], *example[1:], "image=in.png", "-o", "o.png"
    )
    np.testing.assert_array_equal(pixels("o.png"), pixels("in.png"))


DOT = np.zeros((1, 1, 1), int)
BAD_IMAGES = {
    "cut short": png(DOT, 8, GREY)[:-20],
    "IHDR: CRC": png(DOT, 8, GREY).replace(b"IHDR\0", b"IHDR\1"),
    "tRNS: CRC": png(DOT, 8, GREY, chunk(b"tRNS", b"\0\0")).replace(b"tRNS\0", b"tRNS\1"),
    "too short for": png(DOT, 8, GREY, size=(1_000_000, 1_000_000)),
    "animated": png(DOT, 8, GREY, chunk(b"acTL", bytes(8)), chunk(b"fdAT", bytes(8))),
    "'NEWS' is not known": png(DOT, 8, GREY, chunk(b"NEWS", b"")),
}


@pytest.mark.parametrize("cause", BAD_IMAGES)
def test_bad_images(cause):
    Path("bad.png").write_bytes(BAD_IMAGES[cause])
    message = fails(3, "run", "-e", "x", "x=bad.png", "-o", "bad.png")
    assert "'bad.png'" in message
    assert cause in message


@pytest.mark.parametrize(
    ("dtype", "channels", "mode"),
    [
        (bool, (), "1"),
        (np.uint8, (), "L"),
        ("<u2", (), "I;16"),
        (">u2", (), "I;16"),
        (np.uint8, (2,), "LA"),
        (np.uint8, (3,), "RGB"),
        (np.uint8, (4,), "RGBA"),
    ],
)
def test_writing_png(dtype, channels, mode):
    array = np.asfortranarray(random_array((5, 11, *channels), dtype))
    np.save("in.npy", array)
    run("x", "in.npy", "x=out.png")
    with Image.open("out.png") as image:
        assert image.mode == mode
        np.testing.assert_array_equal(image, array)


@pytest.mark.parametrize(("dtype", "shift"), [(arrjit.uchar3, 0), (arrjit.ushort3, 8)])
def test_writing_png_drops_the_padding_lane(dtype, shift):
    array = random_array((2, 3), dtype)
    np.save("in.npy", array)
    run("x", "in.npy", "x=out.png")
    with Image.open("out.png") as image:
        np.testing.assert_array_equal(image, np.dstack([array[lane] >> shift for lane in "xyz"]))
