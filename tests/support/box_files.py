"""Boxes, saved as labelling tools save them.

Each writer takes `Drawing`s, and gives the text of each file by its name.
"""

import json
from typing import NamedTuple

CLASSES = ["traffic cone", "café", "barrier"]


class Drawing(NamedTuple):
    file: str
    width: int
    height: int
    boxes: list  # of (class, left, top, right, bottom)

    @property
    def stem(self):
        return self.file.rsplit(".", 1)[0]


def voc_object(name, left, top, right, bottom, more=""):
    corners = {"xmin": left + 1, "ymin": top + 1, "xmax": right, "ymax": bottom}
    inside = "".join(f"<{key}>{value}</{key}>" for key, value in corners.items())
    return f"<object>{more}<name>{name}</name><bndbox>{inside}</bndbox></object>\n"


def voc_file(objects, width=0, height=0):
    return (
        "<annotation>\n<filename>stale.jpg</filename><path>C:\\old\\stale.jpg</path>\n"
        f"<size><width>{width}</width><height>{height}</height></size>\n{objects}</annotation>\n"
    )


def voc(drawings):
    return {
        f"{one.stem}.xml": voc_file(
            "".join(voc_object(*box) for box in one.boxes), one.width, one.height
        )
        for one in drawings
    }


def voc_without_sizes(drawings):
    return voc(one._replace(width=0, height=0) for one in drawings)


def coco_contents(drawings):
    ids = dict(zip(CLASSES, (7, 3, 90), strict=True))
    objects = [(i, box) for i, one in enumerate(drawings) for box in one.boxes]
    return {
        "images": [
            {"id": i, "file_name": one.file, "width": one.width, "height": one.height}
            for i, one in enumerate(drawings)
        ],
        "annotations": [
            {
                "id": 100 + n,
                "image_id": i,
                "category_id": ids[name],
                "bbox": [left, top, right - left, bottom - top],
                "segmentation": [],
                "iscrowd": 0,
            }
            for n, (i, (name, left, top, right, bottom)) in enumerate(objects)
        ],
        "categories": [{"id": number, "name": name} for name, number in ids.items()],
    }


def coco(drawings):
    return {"_annotations.coco.json": json.dumps(coco_contents(drawings))}


def yolo_line(one, name, left, top, right, bottom):
    x, y = (left + right) / 2 / one.width, (top + bottom) / 2 / one.height
    sides = f"{(right - left) / one.width} {(bottom - top) / one.height}"
    return f"{CLASSES.index(name)} {x} {y} {sides}\n"


def yolo_labels(drawings):
    return {
        f"{one.stem}.txt": "".join(yolo_line(one, *box) for box in one.boxes) for one in drawings
    }


def yolo(drawings):
    return yolo_labels(drawings) | {"classes.txt": "\n".join(CLASSES)}


def labelme_file(shapes, width=None, height=None):
    return json.dumps({"shapes": shapes, "imageWidth": width, "imageHeight": height})


def labelme(drawings):
    def shape(name, left, top, right, bottom):
        return {"label": name, "points": [[right, top], [left, bottom]], "shape_type": "rectangle"}

    return {
        f"{one.stem}.json": labelme_file([shape(*box) for box in one.boxes], one.width, one.height)
        for one in drawings
    }


def cvat_file(images):
    labels = "".join(f"<label><name>{name}</name></label>" for name in CLASSES)
    meta = f"<meta><task><labels>{labels}</labels></task></meta>"
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n{meta}\n{images}</annotations>'


def cvat(drawings):
    box = '<box label="{}" occluded="0" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>\n'
    images = "".join(
        f'<image name="{one.file}" width="{one.width}" height="{one.height}">\n'
        f"{''.join(box.format(*each) for each in one.boxes)}</image>\n"
        for one in drawings
    )
    return {"annotations.xml": cvat_file(images)}


def createml_entry(one):
    def annotation(name, left, top, right, bottom):
        centre = {"x": (left + right) / 2, "y": (top + bottom) / 2}
        return {
            "label": name,
            "coordinates": centre | {"width": right - left, "height": bottom - top},
        }

    return {"image": one.file, "annotations": [annotation(*box) for box in one.boxes]}


def createml(drawings):
    return {"_annotations.createml.json": json.dumps([createml_entry(one) for one in drawings])}


def createml_for_each(drawings):
    return {
        f"{one.stem}.json": json.dumps([createml_entry(one._replace(file="stale.jpg"))])
        for one in drawings
    }


def table(header, cells):
    """`cells` has fields in braces. Those of the box are empty for a picture without one."""

    def fields(one, name, left, top, right, bottom):
        w, h = right - left, bottom - top
        across = {"l": left, "r": right, "w": w, "cx": left + w / 2}
        down = {"t": top, "b": bottom, "h": h, "cy": top + h / 2}
        shares = {f"n{key}": value / one.width for key, value in across.items()}
        shares |= {f"n{key}": value / one.height for key, value in down.items()}
        return {"name": name} | across | down | shares

    def writer(drawings):
        lines = [header] if header else []
        for one in drawings:
            nothing = dict.fromkeys(fields(one, "", 0, 0, 0, 0), "")
            for box in [fields(one, *box) for box in one.boxes] or [nothing]:
                lines.append(cells.format(stem=one.stem, **one._asdict(), **box))
        return {"_annotations.csv": "\n".join(lines) + "\n"}

    return writer


tensorflow = table(
    "filename,width,height,class,xmin,ymin,xmax,ymax",
    "{file},{width},{height},{name},{l},{t},{r},{b}",
)
retinanet = table("", "{file},{l},{t},{r},{b},{name}")
