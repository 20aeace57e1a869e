"""HEIC and AVIF files as phones put them together, from pictures that libheif compresses."""

import ctypes
import functools
import struct
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

CODECS = {"heic": (1, b"hvc1"), "avif": (4, b"av01")}
ALPHA = b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha"
DEPTH = b"urn:mpeg:mpegB:cicp:systems:auxiliary:depth"


def box(kind, *parts):
    return struct.pack(">I4s", 8 + sum(map(len, parts)), kind) + b"".join(parts)


def full_box(kind, *parts, version=0, flags=0):
    return box(kind, struct.pack(">I", version << 24 | flags), *parts)


def boxes_in(data):
    """Each with its header, by its type."""
    found = {}
    while data:
        size, kind = struct.unpack_from(">I4s", data)
        found[kind], data = data[:size], data[size:]
    return found


@dataclass(frozen=True)
class Item:
    kind: bytes
    data: bytes
    properties: tuple = ()
    is_hidden: bool = False

    def having(self, *properties):
        return replace(self, properties=self.properties + properties)


class HeifError(ctypes.Structure):
    _fields_ = (("code", ctypes.c_int), ("subcode", ctypes.c_int), ("message", ctypes.c_char_p))


@functools.cache
def libheif():
    library = ctypes.CDLL("libheif.so.1")
    library.heif_init.restype = HeifError
    library.heif_init(None)
    return library


def call(name, *arguments, gives=HeifError):
    function = getattr(libheif(), f"heif_{name}")
    function.restype = gives
    result = function(*arguments)
    assert gives is not HeifError or result.code == 0, result.message
    return result


def image_of(pixels, bits, chroma_rows):
    """Grey as it is, and RGB as JPEG's YCbCr, with chroma for every other column."""
    height, width = pixels.shape[:2]
    planes, space, chroma = [pixels], 2, 0
    if pixels.ndim == 3:
        luma = pixels @ [0.299, 0.587, 0.114]
        differences = [(pixels[..., 2] - luma) / 1.772, (pixels[..., 0] - luma) / 1.402]
        planes = [luma, *(one[::chroma_rows, ::2] + 2 ** (bits - 1) for one in differences)]
        space, chroma = 0, 3 - chroma_rows
    call("image_create", width, height, space, chroma, ctypes.byref(image := ctypes.c_void_p()))
    for channel, plane in enumerate(planes):
        call("image_add_plane", image, channel, *plane.shape[::-1], bits)
        stride = ctypes.c_int()
        start = call("image_get_plane", image, channel, ctypes.byref(stride), gives=ctypes.c_void_p)
        for y, row in enumerate(plane.round().astype("u1" if bits == 8 else "u2")):
            ctypes.memmove(start + y * stride.value, row.tobytes(), row.nbytes)
    return image


def compressed(pixels, codec, bits=8):
    """An item whose levels are within a few of these. Its sides must be even, and 64 or more."""
    number, kind = CODECS[codec]
    context = ctypes.c_void_p(call("context_alloc", gives=ctypes.c_void_p))
    is_422 = (codec, bits) == ("avif", 10)  # libheif 1.15 encodes no other
    encoder, image = ctypes.c_void_p(), image_of(pixels, bits, 1 if is_422 else 2)
    call("context_get_encoder_for_format", context, number, ctypes.byref(encoder))
    call("encoder_set_lossy_quality", encoder, 98)
    call("encoder_set_parameter_string", encoder, b"chroma", b"422" if is_422 else b"420")
    call("context_encode_image", context, image, encoder, None, None)
    with tempfile.NamedTemporaryFile() as file:
        call("context_write_to_file", context, file.name.encode())
        top = boxes_in(Path(file.name).read_bytes())
    call("image_release", image, gives=None)
    call("encoder_release", encoder, gives=None)
    call("context_free", context, gives=None)
    properties = boxes_in(boxes_in(boxes_in(top[b"meta"][12:])[b"iprp"][8:])[b"ipco"][8:])
    properties[b"colr"] = box(b"colr", b"nclx", struct.pack(">3HB", 1, 13, 6, 0x80))
    return Item(kind, top[b"mdat"][8:], tuple(properties.values()))


def auxiliary(item, purpose):
    return item.having(full_box(b"auxC", purpose + b"\0"))


def grid(rows, columns, height, width):
    layout = struct.pack(">4B2H", 0, 0, rows - 1, columns - 1, width, height)
    return Item(b"grid", layout, (full_box(b"ispe", struct.pack(">2I", width, height)),))


def heif_file(codec, items, references=()):
    """Items count from 1, and the first is primary. A reference is (type, from, to...)."""
    numbered = list(enumerate(items, 1))
    properties, associations = [], b""
    for number, item in numbered:
        places = range(len(properties) + 1, len(properties) + len(item.properties) + 1)
        associations += struct.pack(">HB", number, len(places)) + bytes(places)
        properties += item.properties
    entries = [
        full_box(b"infe", struct.pack(">HH4sx", n, 0, item.kind), version=2, flags=item.is_hidden)
        for n, item in numbered
    ]
    links = [
        box(kind, struct.pack(f">{2 + len(targets)}H", source, len(targets), *targets))
        for kind, source, *targets in references
    ]

    def head(start):
        places = b""
        for number, item in numbered:
            places += struct.pack(">3H2I", number, 0, 1, start, len(item.data))
            start += len(item.data)
        return box(b"ftyp", codec.encode(), bytes(4), b"mif1", codec.encode()) + full_box(
            b"meta",
            full_box(b"hdlr", bytes(4), b"pict", bytes(13)),
            full_box(b"pitm", struct.pack(">H", 1)),
            full_box(b"iinf", struct.pack(">H", len(items)), *entries),
            full_box(b"iref", *links) if links else b"",
            box(
                b"iprp",
                box(b"ipco", *properties),
                full_box(b"ipma", struct.pack(">I", len(items)), associations),
            ),
            full_box(b"iloc", struct.pack(">2BH", 0x44, 0, len(items)), places),
        )

    return head(len(head(0)) + 8) + box(b"mdat", *(item.data for item in items))


def patches(channels=3, seed=0):
    """64x128 pixels in flat squares of 32, which compression hardly changes."""
    levels = np.random.default_rng(seed).integers(40, 216, (2, 4, channels), np.uint8)
    return levels.repeat(32, 0).repeat(32, 1).squeeze()
