"""Data sets of boxes are found, divided and refused as the manual says."""

import json

import box_files as files
import numpy as np
import pytest
from box_files import CLASSES, table
from box_sets import HEIGHT, WIDTH, boxes_by_stem, drawings, put, put_pictures, put_set, read_boxes
from data_sets import BRIEF, classes_of, parts_of, sizes_of
from picture_files import save

TRAIN, VAL, TEST = drawings(range(6)), drawings(range(6, 9)), drawings(range(12, 14))
COUNTS = dict(zip(CLASSES, (5, 4, 2), strict=True))
NAMES = f"names: {json.dumps(CLASSES)}\n"
SMALL = (*BRIEF, "--size", 64, "--batch", 2)


def listed(drawn, form="{}.png"):
    return "".join(form.format(one.stem) + "\n" for one in drawn)


def put_yolo(root, pictures, labels, parts=("train", "val")):
    for part, drawn in zip(parts, (TRAIN, VAL), strict=True):
        put_pictures(root / pictures.format(part), drawn)
        put(root / labels.format(part), files.yolo_labels(drawn))
    return root


def voc_with_lists(root):
    put_pictures(root / "VOC/JPEGImages", TRAIN + VAL + TEST)
    put(root / "VOC/Annotations", files.voc(TRAIN + VAL + TEST))
    for one in TRAIN:
        save(np.zeros((HEIGHT, WIDTH), np.uint8), root / "VOC/SegmentationClass" / one.file)
    lists = {"Main/train": TRAIN, "Main/val": VAL, "Segmentation/train": TRAIN[:2]}
    return put(root, {f"VOC/ImageSets/{n}.txt": listed(drawn, "{}") for n, drawn in lists.items()})


def coco_as_published(root):
    for part, drawn in {"train2017": TRAIN, "val2017": VAL}.items():
        put_pictures(root / part, drawn)
        for kind, own in {"instances": drawn, "person_keypoints": drawn[:1]}.items():
            put(root, {f"annotations/{kind}_{part}.json": json.dumps(files.coco_contents(own))})
    return root


def in_part_folders(writer):
    def layout(root):
        put_set(root / "train", writer, TRAIN)
        put_set(root / "valid", writer, VAL)
        return put(root, {"README.roboflow.txt": "9 pictures\n"})

    return layout


def yolo_with_stale_paths(root):
    yaml = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n" + NAMES
    return put(put_yolo(root, "{}/images", "{}/labels", ("train", "valid")), {"data.yaml": yaml})


def yolo_with_odd_folders(root):
    put_pictures(root / "images/spare", TEST)
    put(root / "labels/spare", files.yolo_labels(TEST))
    yaml = "path: D:\\sets\\road\ntrain: [images\\monday]\nval: images/friday/\n" + NAMES
    return put(put_yolo(root, "images/{}", "labels/{}", ("monday", "friday")), {"data.yaml": yaml})


def yolo_with_lists(root):
    lists = {"a.txt": listed(TRAIN, "./images/{}.png"), "b.txt": listed(VAL, "/old/images/{}.png")}
    yaml = "train: /content/a.txt\nval: b.txt\n" + NAMES
    return put(put_yolo(root, "images", "labels"), lists | {"data.yaml": yaml})


def yolo_by_its_yaml(root):
    put(root, {"data/other.yaml": "names: [x, y, z]"})
    put_yolo(root / "data", "images/{}", "labels/{}", ("a", "b"))
    yaml = "path: ../data\ntrain: images/a\nval: images/b\n" + NAMES
    return put(root, {"config/road.yaml": yaml}) / "config/road.yaml"


def darknet(root):
    lists = {"train.txt": listed(TRAIN, "data/obj_train_data/{}.png")}
    lists["valid.txt"] = listed(VAL, "data/obj_train_data/{}.png")
    put_yolo(root, "obj_train_data", "obj_train_data")
    return put(root, lists | {"obj.names": "\n".join(CLASSES), "obj.data": "classes = 3\n"})


def labelimg_with_a_list_in_each_folder(root):
    in_part_folders(files.yolo)(root)
    swapped = str.maketrans("01", "10")
    for name, text in files.yolo_labels(VAL).items():
        lines = (line[0].translate(swapped) + line[1:] for line in text.splitlines())
        put(root / "valid", {name: "\n".join(lines)})
    return put(root, {"valid/classes.txt": "\n".join([CLASSES[1], CLASSES[0], CLASSES[2]])})


def tables_of_parts(root):
    put_pictures(root / "images", TRAIN + VAL)
    for name, drawn in {"train": TRAIN, "val": VAL, "all": TRAIN + VAL}.items():
        put(root, {f"{name}_labels.csv": files.tensorflow(drawn)["_annotations.csv"]})
    return root


def table_with_a_column_of_parts(root):
    rows = [
        table("", "{file},{name},{l},{t},{r},{b}," + part)(drawn)["_annotations.csv"]
        for part, drawn in {"train": TRAIN, "val": VAL}.items()
    ]
    text = "file,class,xmin,ymin,xmax,ymax,split\n" + "".join(rows)
    return put(put_pictures(root, TRAIN + VAL), {"boxes.csv": text}) / "boxes.csv"


def cvat_with_subsets(root):
    text = files.cvat(TRAIN + VAL)["annotations.xml"]
    for subset, drawn in {"Train": TRAIN, "Validation": VAL}.items():
        for one in drawn:
            text = text.replace(f'"{one.file}"', f'"{one.file}" subset="{subset}"')
    put_pictures(root / "images", TRAIN + VAL)
    return put(root, {"annotations.xml": text}) / "annotations.xml"


def one_part_converted(root):
    put(root, {"val.json": json.dumps(files.coco_contents(VAL)), "data.yaml": NAMES})
    return put_yolo(root, "images/{}", "labels/{}")


LAYOUTS = [
    voc_with_lists,
    coco_as_published,
    *map(in_part_folders, (files.coco, files.voc, files.yolo, files.createml, files.retinanet)),
    yolo_with_stale_paths,
    yolo_with_odd_folders,
    yolo_with_lists,
    yolo_by_its_yaml,
    darknet,
    labelimg_with_a_list_in_each_folder,
    tables_of_parts,
    table_with_a_column_of_parts,
    cvat_with_subsets,
    one_part_converted,
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_parts_have_their_boxes(build, convoy, layout, tmp_path):
    data = layout(tmp_path)
    assert {name: part["pictures"] for name, part in read_boxes(build, data).items()} == {
        "train": boxes_by_stem(TRAIN),
        "val": boxes_by_stem(VAL),
    }
    usual = "segment" if layout is voc_with_lists else "detect"
    assert parts_of(convoy, data)["train"]["task"] == usual


def test_info_counts_boxes_and_backgrounds(convoy, tmp_path):
    data = put_set(tmp_path, files.voc)
    part = parts_of(convoy, data)["train"]
    assert classes_of(part) == COUNTS
    assert part["boxes"] == {"count": 11, "difficult": 0, "crowd": 0, "pictures_without": 1}
    assert "barrier: 2 boxes" in convoy.text("info", data)


@pytest.mark.parametrize("writer", [files.voc, files.yolo, files.labelme, files.createml_for_each])
def test_a_picture_without_a_file_is_background_among_others_with_one(build, writer, tmp_path):
    put(put_pictures(tmp_path / "images", TRAIN), writer(TRAIN[:5]))
    put_pictures(tmp_path / "negatives", drawings([11]))
    put_pictures(tmp_path / "figures", drawings([17]))
    part = read_boxes(build, tmp_path)["train"]
    assert part["pictures"] == boxes_by_stem(TRAIN + drawings([11]))
    assert "took 2 pictures without an annotation for background" in part["warnings"][0]


def test_a_picture_in_another_format_is_no_background(build, tmp_path):
    put(put_pictures(tmp_path, TRAIN), files.voc(TRAIN[1:]) | files.yolo(TRAIN[:1]))
    part = read_boxes(build, tmp_path)["train"]
    assert part["pictures"] == boxes_by_stem(TRAIN[1:])
    assert "left out 1 picture with boxes in another format" in part["warnings"][0]


@pytest.mark.parametrize("writer", [files.coco, files.voc, files.yolo, files.tensorflow])
@pytest.mark.parametrize("has_files", [False, True])
def test_a_part_without_any_box_is_not_labelled(convoy, writer, has_files, tmp_path):
    put_set(tmp_path / "train", writer)
    blank = [one._replace(boxes=[]) for one in TEST]
    put_set(tmp_path / "test", writer if has_files else lambda _: {}, blank)
    parts = parts_of(convoy, tmp_path)
    assert sizes_of(parts) == {"train": 6, "test": 2}
    assert "boxes" not in parts["test"]


def test_a_val_that_repeats_the_training_pictures_is_none(convoy, tmp_path):
    put_set(tmp_path / "images", files.yolo_labels)
    put(tmp_path, {"data.yaml": "train: images\nval: images\n" + NAMES})
    assert sizes_of(parts_of(convoy, tmp_path)) == {"train": 6}


def test_outlines_stay_masks_unless_boxes_are_asked_for(convoy, tmp_path):
    put(put_pictures(tmp_path, TRAIN), {f"{one.stem}.txt": "0 0 0 1 0 0 1" for one in TRAIN})
    assert parts_of(convoy, tmp_path)["train"]["task"] == "segment"
    assert classes_of(parts_of(convoy, tmp_path, "--task", "detect")["train"]) == {"0": 6}


def in_class_folders(root, drawn):
    for one in drawn:
        put_set(root / one.boxes[0][0], files.voc, [one])


def in_a_table(root, drawn):
    put_set(root, table("file,x1,y1,x2,y2,class", "{file},{l},{t},{r},{b},{name}"), drawn)


@pytest.mark.parametrize("layout", [in_class_folders, in_a_table])
def test_a_box_around_each_subject_leaves_the_labels_first(convoy, layout, tmp_path):
    boxes = [("cat", 1, 2, 30, 20)], [("dog", 3, 4, 20, 30)]
    layout(tmp_path, [one._replace(boxes=boxes[i % 2]) for i, one in enumerate(TRAIN)])
    assert parts_of(convoy, tmp_path)["train"]["task"] == "classify"
    assert parts_of(convoy, tmp_path, "--task", "detect")["train"]["boxes"]["count"] == 6


def test_numbered_classes_take_names_from_a_file_or_a_model(convoy, tmp_path):
    data, model = put_set(tmp_path / "data", files.yolo_labels), tmp_path / "m"
    put(tmp_path, {"names": "\n".join(CLASSES), "two": "a\nb"})
    flags = ("train", data, "-o", model, *SMALL, "--classes")
    assert "line 3: its class '2' is not in --classes" in convoy.refusal(*flags, tmp_path / "two")
    assert convoy.result(*flags, tmp_path / "names")["task"] == "detect"
    for scored in (data, put_set(tmp_path / "voc", files.voc)):
        assert classes_of(convoy.result("eval", model, scored, "--split", "all")) == COUNTS


def test_target_names_the_column_of_classes(convoy, tmp_path):
    writer = table("file,thing,xmin,ymin,xmax,ymax", "{file},{name},{l},{t},{r},{b}")
    data, model = put_set(tmp_path / "data", writer), tmp_path / "m"
    assert "no column is named for classes" in parts_of(convoy, data)["train"]["warnings"][0]
    convoy.text("train", data, "-o", model, "--task", "detect", "--target", "thing", *SMALL)
    for scored in (data, put_set(tmp_path / "other", files.tensorflow)):
        assert classes_of(convoy.result("eval", model, scored, "--split", "all")) == COUNTS


def changed(old, new):
    return lambda text: text.replace(old, new, 1)


def whole(text):
    return lambda _: text


COCO, CSV, CVAT = "_annotations.coco.json", "_annotations.csv", "annotations.xml"
CREATEML = "_annotations.createml.json"
ENTITY = '<!DOCTYPE annotation [<!ENTITY a "b">]><annotation>'
DAMAGED = [
    (files.voc, "p1.xml", changed("</object>", ""), "p1.xml: it is not valid XML: line 7"),
    (files.voc, "p1.xml", changed("<annotation>", ENTITY), "p1.xml: it declares entities"),
    (files.voc, "p1.xml", whole("<html/>"), "its top element is 'html'"),
    (files.voc, "p1.xml", lambda text: text + text, "several top elements"),
    (files.voc, "p1.xml", changed(">22<", ">inf<"), "object 1: its 'xmax' is 'inf'"),
    (files.voc, "p1.xml", changed("café", ""), "object 2: it has no 'name'"),
    (files.voc, "p1.xml", whole(files.voc_file("<object/>")), "object 1: it has no 'bndbox'"),
    (files.voc, "p1.xml", changed(">64<", ">50<"), "of 40x50, and the picture is 40x64"),
    (
        files.voc,
        "p1.xml",
        changed(">64</width><height>40<", ">32</width><height>20<"),
        "its boxes fit only the second",
    ),
    (files.voc, "p1.png", whole("no picture"), "p1.png: it is not a JPEG"),
    (files.voc, "q.xml", whole(files.voc(TRAIN)["p0.xml"]), "q.xml: no picture has its name"),
    (files.voc, "old/p1.xml", whole(files.voc(TRAIN)["p1.xml"]), "is about the same picture"),
    (
        files.coco,
        COCO,
        changed("[2, 3,", "[64, 3,"),
        "json[p0.png]: annotation 100: its box [64, 3, 84, 19.5] lies outside the picture",
    ),
    (files.coco, COCO, changed("[2, 3,", "[3,"), "annotation 100: its 'bbox' has 3 numbers"),
    (files.coco, COCO, changed("[2, 3,", "[null, 3,"), "something else than numbers"),
    (files.coco, COCO, changed("[2, 3, 20", "[1e308, 3, 1e308"), "that is not finite"),
    (files.coco, COCO, changed('y_id": 7', 'y_id": 8'), "annotation 100: no category has the id 8"),
    (files.coco, COCO, changed("p1.png", "q.png"), "no one picture is called 'q.png'"),
    (files.yolo, "p1.txt", whole("\n3 .5 .5 .1 .1"), "classes.txt has no name for its class 3"),
    (files.yolo, "p1.txt", whole("0 .5 .5 .1"), "p1.txt: line 1: '0 .5 .5 .1' is not a class with"),
    (files.yolo, "p1.txt", whole("cat .5 .5 .1 .1"), "does not begin with a class's number"),
    (files.yolo, "p1.txt", whole("0 20 20 10 10"), "not from 0 to 1"),
    (files.yolo, "p1.txt", whole("0 nan .5 .1 .1"), "not from 0 to 1"),
    (files.yolo, "p1.txt", whole("0 .5 .5 .1 .1 45"), "no confidence"),
    (files.yolo, "p1.txt", whole("0 1.2 .5 .1 .1"), "lies outside the picture"),
    (files.labelme, "p1.json", changed("[22, 3]", "[22]"), "shape 1: it has 3 coordinates"),
    (files.cvat, CVAT, changed('label="café"', 'label="cat"'), "shape 2: its label 'cat' is not"),
    (files.cvat, CVAT, changed(' xtl="2"', ""), "xml[p0.png]: shape 1: it has no 'xtl'"),
    (files.createml, CREATEML, changed('"x": 12.0', '"x": "a"'), "1: its 'x' is no finite number"),
    (files.createml_for_each, "p1.json", whole("[]"), "p1.json: it is about 0 pictures"),
    (files.tensorflow, CSV, changed(",22,", ",nan,"), "[p0.png]: line 2: its column 'xmax' has"),
    (files.tensorflow, CSV, changed("café", ""), "line 3: it has a box, and no class"),
    (files.tensorflow, CSV, changed("64,40,café", "65,40,café"), "an earlier row about one of"),
]


@pytest.mark.parametrize(("writer", "name", "change", "cause"), DAMAGED)
def test_a_bad_entry_stops_the_run_or_is_skipped(convoy, writer, name, change, cause, tmp_path):
    data = put(put_set(tmp_path / "data", writer), {name: change(writer(TRAIN).get(name, ""))})
    message = convoy.refusal("train", data, "-o", tmp_path / "m", *SMALL)
    assert cause in message
    assert "--skip-bad" in message
    part = parts_of(convoy, data)["train"]
    assert (len(part["unreadable"]), part["samples"]) == (1, 6 if name == "q.xml" else 5)


def rows(header, cells):
    return {"a.csv": header + "\n" + "".join(f"{one.file},{cells}\n" for one in TRAIN * 2)}


SHARES = [one._replace(boxes=[(CLASSES[0], 0.1, 0.1, 0.5, 0.5)]) for one in TRAIN]
UNUSABLE = [
    (rows("file,bbox", "2 3 20 21"), "rename the column 'bbox' to xyxy or xywh", 1),
    (rows("", "cat,2,3,20,21"), "add a header that names them", 1),
    (rows("file,x,y,w,h", ".4,.4,.2,.2"), "may be the boxes' corners or their centres", 1),
    (rows("file,x1,y1,x2,y2", "30,30,5,5"), "12 of its 12 boxes end before they begin", 1),
    (rows("file,class,label,x,y,w,h", "a,b,3,3,5,5"), "choose one with --target", 2),
    (files.coco(SHARES), "run from 0 to 1, and their format has them in pixels", 1),
    ({COCO: files.coco(TRAIN)[COCO].replace("[2,", "[NaN,")}, "json: it is not valid JSON", 1),
    (files.coco(VAL), "name their folder with --inputs", 1),
    (files.coco(TRAIN) | {"b.json": files.coco(TRAIN)[COCO]}, "choose with --targets", 2),
    ({"a.xml": files.cvat_file("<track/>")}, "'CVAT for images'", 1),
]


@pytest.mark.parametrize(("saved", "cause", "status"), UNUSABLE)
def test_an_unusable_file_is_refused(convoy, saved, cause, status, tmp_path):
    data = put(put_pictures(tmp_path / "data", TRAIN), saved)
    flags = ("-o", tmp_path / "m", "--skip-bad", *SMALL)
    assert cause in convoy.refusal("train", data, *flags, status=status)


def test_a_damaged_file_beside_another_format_gets_a_warning(build, tmp_path):
    put(put_set(tmp_path, files.voc), {COCO: files.coco(TRAIN)[COCO][:-9]})
    assert "it is not valid JSON" in read_boxes(build, tmp_path)["train"]["warnings"][0]
