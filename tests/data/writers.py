"""One small data set, and functions that write it in each format."""

import json

import pandas as pd
from PIL import Image

SIZES = {"a.1": (200, 100), "b": (100, 200), "empty": (100, 100)}
NAMES = ["cat", "traffic light"]
OBJECTS = [
    ("a.1", "cat", 10, 20, 60, 70),
    ("a.1", "traffic light", 100, 10, 150, 90),
    ("b", "cat", 25, 50, 75, 150),
]
SCORES = [0.9, 0.8, 0.7]


def rows(dataset):
    """A Dataset's boxes in the form of OBJECTS."""
    stems = [name.removesuffix(".jpg") for name in dataset.images.file_name]
    boxes, names = dataset.boxes, dataset.classes.keys()
    return sorted(
        (stems[image], names[label], *(round(value, 3) for value in (x, y, x + w, y + h)))
        for image, label, (x, y, w, h) in zip(boxes.image, boxes.label, boxes.xywh.tolist(), strict=True)
    )


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def objects_in(stem):
    return [row[1:] for row in OBJECTS if row[0] == stem]


def pictures(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for stem, size in SIZES.items():
        Image.new("RGB", size).save(folder / f"{stem}.jpg")
    return folder


def document():
    stems = list(SIZES)
    return {
        "images": [
            {"id": n, "file_name": f"{stem}.jpg", "width": width, "height": height}
            for n, (stem, (width, height)) in enumerate(SIZES.items(), 1)
        ],
        "categories": [{"id": n, "name": name} for n, name in enumerate(NAMES, 1)],
        "annotations": [
            {"id": n, "image_id": stems.index(stem) + 1, "category_id": NAMES.index(name) + 1}
            | {"bbox": [x1, y1, x2 - x1, y2 - y1]}
            for n, (stem, name, x1, y1, x2, y2) in enumerate(OBJECTS)
        ],
    }


def results():
    return [
        {key: annotation[key] for key in ("image_id", "category_id", "bbox")} | {"score": score}
        for annotation, score in zip(document()["annotations"], SCORES, strict=True)
    ]


def frame():
    return pd.DataFrame(
        [(f"{stem}.jpg", *rest) for stem, *rest in OBJECTS],
        columns=["image_path", "label", "xmin", "ymin", "xmax", "ymax"],
    )


def coco(root):
    return save(root / "truth.json", document())


def yolo(root):
    pictures(root / "images" / "val")
    for stem, (width, height) in list(SIZES.items())[:2]:
        lines = [
            f"{NAMES.index(name)} {(x1 + x2) / 2 / width} {(y1 + y2) / 2 / height} "
            f"{(x2 - x1) / width} {(y2 - y1) / height}\n"
            for name, x1, y1, x2, y2 in objects_in(stem)
        ]
        save(root / "labels" / "val" / f"{stem}.txt", "".join(lines))
    config = "path: /another/computer\ntrain: images/train\nval: images/val\n"
    config += "names:\n  0: cat\n  1: traffic light\n"
    return save(root / "data.yaml", config)


def text(root):
    for stem in SIZES:
        save(
            root / "text" / f"{stem}.txt", "".join(" ".join(map(str, row)) + "\n" for row in objects_in(stem))
        )
    return root / "text"


def voc(root):
    box = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
    part = f"<part><name>head</name>{box.format(1, 1, 2, 2)}</part>"
    for stem, (width, height) in SIZES.items():
        objects = "".join(
            f"<object><name>{name}</name>{part}<difficult>0</difficult>{box.format(*corners)}</object>\n"
            for name, *corners in objects_in(stem)
        )
        head = f"<filename>{stem}.jpg</filename><size><width>{width}</width><height>{height}</height></size>"
        save(root / "Annotations" / f"{stem}.xml", f"<annotation>{head}\n{objects}</annotation>")
    return root / "Annotations"


def cvat(root):
    box = '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>\n'
    images = "".join(
        f'<image name="{stem}.jpg" width="{width}" height="{height}">\n'
        f"{''.join(box.format(*row) for row in objects_in(stem))}</image>"
        for stem, (width, height) in SIZES.items()
    )
    return save(root / "annotations.xml", f"<annotations>{images}</annotations>")


def labelme(root):
    for stem, (width, height) in SIZES.items():
        shapes = [
            {"label": name, "shape_type": "rectangle", "points": [[x2, y1], [x1, y2]]}
            for name, x1, y1, x2, y2 in objects_in(stem)
        ]
        content = {
            "imagePath": f"..\\{stem}.jpg",
            "imageWidth": width,
            "imageHeight": height,
            "shapes": shapes,
        }
        save(root / "labelme" / f"{stem}.json", content)
    return root / "labelme"


def label_studio(root):
    def region(width, height, name, x1, y1, x2, y2):
        value = {"x": x1 / width, "y": y1 / height, "width": (x2 - x1) / width, "height": (y2 - y1) / height}
        value = {key: 100 * fraction for key, fraction in value.items()} | {"rectanglelabels": [name]}
        return {"original_width": width, "original_height": height, "type": "rectanglelabels", "value": value}

    tasks = [
        {"data": {"image": f"/data/upload/1/0a1b2c3d-{stem}.jpg"}}
        | {"annotations": [{"result": [region(*size, *row) for row in objects_in(stem)]}]}
        for stem, size in SIZES.items()
    ]
    return save(root / "export.json", tasks)


def csv(root):
    return save(root / "boxes.csv", frame().to_csv(index=False))


def open_images(root):
    pictures(root)
    lines = [
        f"{stem},{name},1,{x1 / width},{x2 / width},{y1 / height},{y2 / height},0\n"
        for stem, (width, height) in SIZES.items()
        for name, x1, y1, x2, y2 in objects_in(stem)
    ]
    return save(
        root / "open.csv", "ImageID,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf\n" + "".join(lines)
    )


FORMATS = [coco, yolo, text, voc, cvat, labelme, label_studio, csv]
