"""Each format gives exactly the boxes that were drawn, in any orientation of the pictures."""

import json
import re

import box_files as files
import numpy as np
import pytest
from box_files import CLASSES, Drawing, table
from box_sets import HEIGHT, WIDTH, boxes_by_stem, drawings, put, put_pictures, put_set, read_boxes
from picture_files import save
from PIL import ExifTags, Image, ImageOps

WITH_SIZES = [files.coco, files.voc, files.labelme, files.cvat, files.tensorflow]
WITHOUT_SIZES = [files.voc_without_sizes, files.createml, files.createml_for_each, files.retinanet]
FORMATS = [*WITH_SIZES, *WITHOUT_SIZES, files.yolo]
TABLES = {
    "corners": table("image,x1,y1,x2,y2,label", "{file},{l},{t},{r},{b},{name}"),
    "from zero": table("Label;File;X0;Y0;X1;Y1", "{name};{file};{l};{t};{r};{b}"),
    "edges": table("path,left,top,right,bottom,class", "C:\\old\\{file},{l},{t},{r},{b},{name}"),
    "sides": table(
        "image_id,width,height,x,y,w,h,category", "{stem},{width},{height},{l},{t},{w},{h},{name}"
    ),
    "prefixes": table(
        "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width,image_height",
        "{name},{l},{t},{w},{h},{file},{width},{height}",
    ),
    "centres": table("file,class,cx,cy,width,height", "{file},{name},{cx},{cy},{w},{h}"),
    "Open Images": table(
        "ImageID,Source,LabelName,XMin,XMax,YMin,YMax", "{stem},a,{name},{nl},{nr},{nt},{nb}"
    ),
    "shares, centred": table("file,class,x,y,w,h", "{file},{name},{ncx},{ncy},{nw},{nh}"),
    "shares, cornered": table("file,class,x,y,w,h", "{file},{name},{nl},{nt},{nw},{nh}"),
    "a cell of sides": table("image_id,bbox,label", '{stem},"[{l}, {t}, {w}, {h}]",{name}'),
    "a cell of corners": table("image_id,bbox,label", "{stem},{l} {t} {r} {b},{name}"),
    "no header": table("", "{file},{width},{height},{name},{l},{t},{r},{b}"),
    "no header, class first": table("", "{file},{name},{l},{t},{w},{h}"),
}


@pytest.fixture
def read(build, tmp_path):
    """The training part of the test's folder."""
    return lambda: read_boxes(build, tmp_path)["train"]


@pytest.mark.parametrize(
    "writer", [*FORMATS, *TABLES.values()], ids=[*range(len(FORMATS)), *TABLES]
)
def test_boxes_are_exact(read, writer, tmp_path):
    put_set(tmp_path, writer)
    part = read()
    assert (part["pictures"], part["warnings"]) == (boxes_by_stem(drawings()), [])


@pytest.mark.parametrize("writer", FORMATS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows_give_the_same(read, writer, encoding, tmp_path):
    saved = {
        re.sub(r"\.\w+$", lambda suffix: suffix[0].upper(), name): (
            text.replace("\n", "\r\n").encode(encoding)
        )
        for name, text in writer(drawings()).items()
    }
    put(put_pictures(tmp_path, drawings()), saved)
    assert read()["pictures"] == boxes_by_stem(drawings())


@pytest.mark.parametrize(
    ("writer", "names", "ids"),
    [
        (files.coco, CLASSES, [7, 3, 90]),
        (files.yolo, CLASSES, [0, 1, 2]),
        (files.yolo_labels, ["0", "1", "2"], [0, 1, 2]),
        (files.voc, sorted(CLASSES), []),
        (files.cvat, sorted(CLASSES), []),
        (files.tensorflow, sorted(CLASSES), []),
    ],
)
def test_numbered_classes_keep_their_order_and_numbers(read, writer, names, ids, tmp_path):
    put_set(tmp_path, writer)
    assert (read()["names"], read()["ids"]) == (names, ids)


@pytest.mark.parametrize("writer", FORMATS)
def test_boxes_are_clipped_and_empty_ones_named(read, writer, tmp_path):
    boxes = [(CLASSES[0], -4, 30, 70, 44), (CLASSES[0], 9, 9, 9, 20)]
    put_set(tmp_path, writer, [Drawing("p0.png", WIDTH, HEIGHT, boxes)])
    part = read()
    assert part["pictures"] == {"p0": [(CLASSES[0], 0, 30, 64, 40)]}
    assert [warning[:22] for warning in part["warnings"]] == ["left out 1 empty box: "]


@pytest.mark.parametrize("writer", FORMATS)
def test_a_crowded_picture_loses_no_box(read, writer, tmp_path):
    boxes = [(CLASSES[0], x, y, x + 2, y + 2) for x in range(50) for y in range(20)]
    put_set(tmp_path, writer, [Drawing("p0.png", WIDTH, HEIGHT, boxes)])
    assert read()["pictures"] == {"p0": boxes}


@pytest.mark.parametrize("writer", WITH_SIZES)
def test_boxes_follow_a_picture_that_was_resized(read, writer, tmp_path):
    put_set(tmp_path, writer, [Drawing("p0.png", 128, 80, [(CLASSES[0], 10, 20, 100, 60)])])
    part = read()
    assert part["pictures"] == {"p0": [(CLASSES[0], 5, 10, 50, 30)]}
    assert "scaled the boxes of 1 picture" in part["warnings"][0]


# Orientation. Pillow says where the pixels of a box go.


def box_of_light(picture):
    return (CLASSES[0], *picture.point(lambda level: 255 * (level > 128)).getbbox())


def put_turned(folder, orientations, suffix=".jpg", width=WIDTH):
    """The drawings on the stored pixels, and on the upright ones."""
    stored, upright = [], []
    for orientation in orientations:
        pixels = np.zeros((HEIGHT, width), np.uint8)
        pixels[8:16, width - 24 : width - 8] = 255
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        name = f"p{orientation}{suffix}"
        save(pixels, folder / name, exif=exif)
        turned = Image.fromarray(pixels)
        stored.append(Drawing(name, *turned.size, [box_of_light(turned)]))
        turned.info["exif"] = exif.tobytes()
        turned = ImageOps.exif_transpose(turned)
        upright.append(Drawing(name, *turned.size, [box_of_light(turned)]))
    return stored, upright


@pytest.mark.parametrize("writer", FORMATS)
@pytest.mark.parametrize("width", [WIDTH, HEIGHT])
def test_boxes_on_upright_pictures_stay(read, writer, width, tmp_path):
    _, upright = put_turned(tmp_path, range(1, 9), width=width)
    put(tmp_path, writer(upright))
    part = read()
    assert (part["pictures"], part["warnings"]) == (boxes_by_stem(upright), [])


@pytest.mark.parametrize(
    ("writer", "suffix"),
    [
        *((writer, ".jpg") for writer in WITH_SIZES + WITHOUT_SIZES),
        *((files.voc, suffix) for suffix in (".png", ".webp", ".tif")),
    ],
)
def test_boxes_on_stored_pixels_are_turned(read, writer, suffix, tmp_path):
    stored, upright = put_turned(tmp_path, range(1, 9), suffix)
    put(tmp_path, writer(stored))
    part = read()
    assert part["pictures"] == boxes_by_stem(upright)
    assert "also turned in 3 pictures" in part["warnings"][0]


def test_another_part_shows_that_the_tool_ignored_orientation(build, tmp_path):
    for part, orientation in {"train": 6, "val": 3}.items():
        stored, upright = put_turned(tmp_path / part, [orientation])
        put(tmp_path / part, files.voc(stored))
    assert read_boxes(build, tmp_path)["val"]["pictures"] == boxes_by_stem(upright)


def test_where_tools_differ_each_size_speaks_for_its_picture(read, tmp_path):
    stored, upright = put_turned(tmp_path, [3, 6, 8])
    put(tmp_path, files.voc([upright[0], stored[1], upright[2]]))
    part = read()
    assert part["pictures"] == boxes_by_stem(upright)
    assert "some boxes follow EXIF's orientation and some do not" in part["warnings"][0]


def test_a_size_that_the_boxes_contradict_gets_a_warning(read, tmp_path):
    (stored,), _ = put_turned(tmp_path, [6])
    put(tmp_path, files.coco([stored._replace(boxes=[(CLASSES[0], 5, 20, 30, 60)])]))
    assert "width and height were swapped" in read()["warnings"][0]


# What each format has of its own.


@pytest.fixture
def boxes_in(read, tmp_path):
    """Of one picture, with these files beside it."""

    def boxes(saved):
        put(put_pictures(tmp_path, drawings([0])), saved)
        return read()["pictures"]["p0"]

    return boxes


def test_voc(boxes_in):
    hand = files.voc_object("hand", 1, 1, 3, 3).replace("object", "part")
    objects = [
        files.voc_object("a &amp; b", -1, -1, 10, 12, hand),
        files.voc_object("\n  dog ", 4.5, 2, "20,25", 30, "<difficult>1</difficult>"),
        files.voc_object("click", 6, 6, 7, 7),
    ]
    assert boxes_in({"p0.xml": files.voc_file("".join(objects))}) == [
        ("a & b", 0, 0, 10, 12),
        ("dog", 4.5, 2, 20.25, 30, "difficult"),
    ]


def test_coco(read, boxes_in):
    contents = files.coco_contents(drawings([0]))
    contents["categories"] = [
        {"id": 0, "name": "gear", "supercategory": "none"},
        *(category | {"supercategory": "gear"} for category in contents["categories"]),
    ]
    crowd, rotated, polygon = contents["annotations"]
    crowd.update(iscrowd=1, segmentation={"size": [HEIGHT, WIDTH], "counts": [5, 5]})
    rotated.update(bbox=[10, 15, 20, 10], attributes={"rotation": 90})
    polygon.update(bbox=[], segmentation=[[1, 2, 9, 3, 4, 8], [20, 20, 21, 20, 21, 22]])
    assert boxes_in({"all.json": json.dumps(contents)}) == [
        (CLASSES[0], 2, 3, 22, 19.5, "crowd"),
        (CLASSES[1], 15, 10, 25, 30),
        (CLASSES[2], 1, 2, 21, 22),
    ]
    assert (read()["names"], read()["ids"]) == (CLASSES, [7, 3, 90])


@pytest.mark.parametrize(
    ("line", "yaml"),
    [
        ("0 0.5 0.5 0.5 0.5 0.87", ""),
        (" 0.0\t0,5  0,5\u00a00,5 5e-1 ", ""),
        ("0 0.25 0.25 0.75 0.5 0.5 0.75", ""),
        ("0 0.5 0.25 0.75 0.5 0.5 0.75 0.25 0.5 0.9", ""),
        ("0 0.5 0.5 0.5 0.5 0.1 0.1 2 0 0 0", ""),
        ("0 0.5 0.5 0.5 0.5 0.1 0.1 0.9 0.9", "kpt_shape: [2, 2]"),
    ],
    ids=["confidence", "spelling", "polygon", "oriented", "pose", "described pose"],
)
def test_yolo(boxes_in, line, yaml):
    saved = {"p0.txt": line, "data.yaml": f"names: [a]\n{yaml}"}
    assert boxes_in(saved) == [("a", 16, 10, 48, 30)]


def test_labelme(boxes_in):
    shapes = [
        {"label": "a", "shape_type": "circle", "points": [[20, 20], [23, 24]]},
        {"label": "b", "points": [[1, 2], [9, 3], [4, 8]], "group_id": 1},
        {"label": "b", "points": [[20, 20], [21, 20], [21, 22]], "group_id": 1},
        {"label": "c", "shape_type": "line", "points": [[1, 2], [9, 3]]},
        {"label": "__ignore__", "shape_type": "rectangle", "points": [[1, 2], [9, 3]]},
    ]
    assert boxes_in({"p0.json": files.labelme_file(shapes)}) == [
        ("a", 15, 15, 25, 25),
        ("b", 1, 2, 21, 22),
    ]


def test_cvat(boxes_in):
    shapes = """<tag label="barrier"/><polyline label="barrier" points="1,2;3,4"/>
        <box label="barrier" xtl="10" ytl="15" xbr="30" ybr="25" rotation="90"/>
        <polygon label="barrier" points="1,2;9.5,3;4,8"/>
        <ellipse label="barrier" cx="20" cy="20" rx="8" ry="3" rotation="90"/>
        <mask label="barrier" rle="0, 6" left="5" top="6" width="2" height="3"/>"""
    boxes = boxes_in({"a.xml": files.cvat_file(f'<image name="p0">{shapes}</image>')})
    assert [box[1:] for box in boxes] == [
        (15, 10, 25, 30),
        (1, 2, 9.5, 8),
        (17, 12, 23, 28),
        (5, 6, 7, 9),
    ]


def test_a_table_without_classes_has_one(boxes_in):
    text = "image,xmin,ymin,xmax,ymax,difficult,iscrowd\np0,1,2,3,4,1,0\np0,5,6,7,8,0,True\n"
    assert boxes_in({"a.csv": text}) == [
        ("object", 1, 2, 3, 4, "difficult"),
        ("object", 5, 6, 7, 8, "crowd"),
    ]


def test_a_first_row_of_a_rare_class_is_no_header(boxes_in):
    assert len(boxes_in({"a.csv": "p0.png,1,2,3,4,rare\n" + "p0.png,1,2,5,6,usual\n" * 40})) == 41


def test_a_no_break_space_makes_no_other_class(read, boxes_in):
    boxes_in({"a.csv": "p0.png,1,2,3,4,a b\np0.png,1,2,5,6,a\u00a0b\n"})
    assert read()["names"] == ["a b"]


def test_json_may_have_numbers_as_text(boxes_in):
    shape = {"label": "a", "shape_type": "rectangle", "points": [["1", "2"], ["9.5", "8"]]}
    assert boxes_in({"p0.json": files.labelme_file([shape])}) == [("a", 1, 2, 9.5, 8)]
