"""Small labelled data sets."""

import gzip
import io
import json
import tarfile
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

HEIGHT, WIDTH = 60, 80
BOX = (12, 8, 44, 30)  # left, top, right and bottom


def draw(box=BOX):
    """Return a picture in which the box, and nothing else, is bright."""
    picture = np.random.default_rng(0).integers(0, 60, (HEIGHT, WIDTH, 3), np.uint8)
    picture[box[1] : box[3], box[0] : box[2]] += 180
    return picture


def find_box(picture):
    """Return the corners of the bright part of a picture."""
    rows, columns = np.nonzero(np.asarray(picture.convert("L")) > 128)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def encode(picture=None, format="png", **options):
    file = io.BytesIO()
    Image.fromarray(draw() if picture is None else picture).save(file, format, **options)
    return file.getvalue()


def to_bytes(content):
    if isinstance(content, dict | list):
        content = json.dumps(content)
    return content.encode() if isinstance(content, str) else content


def write(folder, files):
    """Write files from bytes, text or JSON values. None stands for the usual picture."""
    for name, content in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode() if content is None else to_bytes(content))
    return Path(folder)


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, encode() if content is None else to_bytes(content))
    return file.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            data = encode() if content is None else to_bytes(content)
            (member := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def gzipped(content):
    return gzip.compress(to_bytes(content))


def coco(name="a.png", size=(HEIGHT, WIDTH), **fields):
    image = {"id": 1, "file_name": name, "height": size[0], "width": size[1]}
    shape = {"id": 7, "image_id": 1, "category_id": 3, "bbox": [12, 8, 32, 22], "iscrowd": 0}
    return {"images": [image], "annotations": [shape | fields], "categories": [{"id": 3}]}


def voc(corners=(13, 9, 44, 30), size=(HEIGHT, WIDTH), more="", name="a.png"):
    tags = ("xmin", "ymin", "xmax", "ymax")
    box = "".join(f"<{tag}>{x}</{tag}>" for tag, x in zip(tags, corners, strict=True))
    return (
        f"<annotation><filename>{name}</filename><!-- café -->\r\n"
        f"<size><width>{size[1]}</width><height>{size[0]}</height><depth>3</depth></size>"
        f"<object><name>cat</name><difficult>0</difficult><bndbox>{box}</bndbox>{more}</object>"
        "</annotation>"
    )


def labelme(*shapes, **fields):
    shapes = shapes or [{"shape_type": "rectangle", "points": [[12.0, 8.0], [44.0, 30.0]]}]
    shapes = [{"label": "cat", "group_id": 12, "flags": {}} | shape for shape in shapes]
    stated = {"imagePath": "..\\a.png", "imageHeight": HEIGHT, "imageWidth": WIDTH}
    return {"version": "5.4.1", "shapes": shapes, "imageData": None} | stated | fields


def cvat(shapes='<box label="cat" xtl="12.00" ytl="8.00" xbr="44.00" ybr="30.00" z_order="0"/>'):
    return (
        "<?xml version='1.0'?><annotations><version>1.1</version><meta><size>1</size></meta>"
        f"<image id='0' name='a.png' width='{WIDTH}' height='{HEIGHT}'>{shapes}</image>"
        "</annotations>"
    )


YOLO = f"0 {28 / WIDTH} {19 / HEIGHT} {32 / WIDTH} {22 / HEIGHT}\n"
