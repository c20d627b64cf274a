"""Labels move exactly, and only if all of them is understood."""

import base64
import csv
import gzip
import io
import json
import tarfile
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageOps
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO

import ungarble
from tests.datasets.labels.sets import (
    BOX,
    HEIGHT,
    WIDTH,
    YOLO,
    coco,
    cvat,
    draw,
    encode,
    find_box,
    gzipped,
    labelme,
    tarred,
    voc,
    write,
    zipped,
)
from tests.files import snapshot
from ungarble.transforms import Roll, Turn

MOVES = [Turn(name) for name in ("flip", "mirror", "turn-left", "transpose")] + [Roll(5, 20)]
OTHER = {"other.png": None}  # without labels, so that `apply` has something to change


@pytest.fixture
def move(tmp_path):
    """Write a set with the picture `a.png`, and apply a transform to it with its labels."""

    def run(files, transform=MOVES[2]):
        folder = write(tmp_path / "set", {"a.png": None} | files)
        return ungarble.apply(transform, folder, out=tmp_path / "out", annotations="move")

    return run


def as_corners(x, y, width, height):
    return [x, y, x + width, y + height]


def read_coco(path, size):
    file = COCO(path)
    assert (file.imgs[1]["width"], file.imgs[1]["height"]) == size
    return as_corners(*map(float, file.anns[7]["bbox"]))


def read_voc(path, size):
    root = ElementTree.parse(path)
    assert (int(root.findtext("size/width")), int(root.findtext("size/height"))) == size
    return np.array([float(each.text) for each in root.find("object/bndbox")]) - [1, 1, 0, 0]


def read_yolo(path, size):
    x, y, width, height = np.loadtxt(path)[1:5] * np.tile(size, 2)
    return as_corners(x - width / 2, y - height / 2, width, height)


def read_labelme(path, size):
    tree = json.loads(path.read_bytes())
    assert (tree["imageWidth"], tree["imageHeight"]) == size
    return np.ravel(tree["shapes"][0]["points"])


def read_cvat(path, size):
    image = ElementTree.parse(path).find("image")
    assert (int(image.get("width")), int(image.get("height"))) == size
    return [float(image.find("box").get(key)) for key in ("xtl", "ytl", "xbr", "ybr")]


def read_row(path):
    with path.open(newline="") as file:
        return next(csv.DictReader(file))


def read_corners(path, size):
    row = read_row(path)
    assert (int(row["width"]), int(row["height"])) == size
    return [int(row[key]) for key in ("xmin", "ymin", "xmax", "ymax")]


def read_shares(path, size):
    row = read_row(path)
    return np.array([float(row[key]) for key in ("XMin", "YMin", "XMax", "YMax")]) * np.tile(
        size, 2
    )


def read_objects(path, size):
    return as_corners(*json.loads(path.read_text())["objects"]["bbox"][0])


OBJECTS = {"id": [90], "area": [704], "bbox": [[12.0, 8.0, 32.0, 22.0]], "category": [14]}
FORMATS = {
    "c.json": (coco(), read_coco),
    "strings.json": (coco(bbox=["12.0", "8", "32", "22"]), read_coco),
    "a.xml": (voc(), read_voc),
    "a.txt": (YOLO, read_yolo),
    "labels/a.txt": (YOLO.strip() + " 0.93", read_yolo),
    "a.json": (labelme(), read_labelme),
    "annotations.xml": (cvat(), read_cvat),
    "corners.csv": (
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.png,80,60,cat,12,8,44,30\n",
        read_corners,
    ),
    "shares.csv": (f"ImageID,XMin,XMax,YMin,YMax\na,0.15,0.55,{8 / 60},0.5\n", read_shares),
    "sizes.csv": (
        "image,x,y,w,h\na.png,12,8,32,22\n",
        lambda path, _: as_corners(*(int(read_row(path)[key]) for key in "xywh")),
    ),
    "pandas.csv": (
        ",patientId,x,y,width,height,\n37,a,12,8,32,22,\n",
        lambda path, _: as_corners(
            *(int(read_row(path)[k]) for k in ("x", "y", "width", "height"))
        ),
    ),
    "both.csv": (
        "file,xmin,ymin,xmax,ymax,w,h\na.png,12,8,44,30,32,22\n",
        lambda path, _: as_corners(*(int(read_row(path)[k]) for k in ("xmin", "ymin", "w", "h"))),
    ),
    "cell.csv": (
        'image_id,area,bbox\na,704,"[12.0, 8.0, 32.0, 22.0]"\n',
        lambda path, _: as_corners(*json.loads(read_row(path)["bbox"])),
    ),
    "metadata.jsonl": ({"file_name": "a.png", "objects": OBJECTS}, read_objects),
}


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("transform", MOVES, ids=repr)
def test_a_moved_box_surrounds_the_moved_object(name, transform, move):
    content, read = FORMATS[name]
    result = move({name: content}, transform)
    with Image.open(result.out / "a.png") as picture:
        assert find_box(picture) != list(BOX)
        assert np.allclose(read(result.out / name, picture.size), find_box(picture))
    assert result.skipped == ()


@pytest.mark.parametrize("transform", MOVES, ids=repr)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pycocotools_draws_the_moved_masks_from_the_moved_labels(transform, move, tmp_path):
    blots = np.random.default_rng(1).random((HEIGHT, WIDTH)) < 0.3
    packed = coco_masks.encode(np.asfortranarray(blots, np.uint8))
    shapes = [[[12, 8, 44, 8, 44, 30, 20, 30, 20, 15, 12, 15]], packed]
    packed["counts"] = packed["counts"].decode()
    tree = coco() | {
        "annotations": [coco(id=k, segmentation=x)["annotations"][0] for k, x in enumerate(shapes)]
    }
    new, old = COCO(move({"c.json": tree}, transform).out / "c.json"), COCO(tmp_path / "set/c.json")
    for k in range(2):
        expected = transform.apply(old.annToMask(old.anns[k])[None, :, :, None])[0, :, :, 0]
        assert np.array_equal(new.annToMask(new.anns[k]), expected)


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("c.json", json.dumps(coco("é.png"), indent=2, ensure_ascii=False) + "\n", "utf-8"),
        ("c.json", json.dumps(coco("é.png"), separators=(",", ":")), "ascii"),
        ("c.json", json.dumps(coco("é.png"), indent="\t").replace("\n", "\r\n"), "utf-16"),
        ("é.xml", voc(), "utf-8-sig"),
        ("é.xml", '<?xml version="1.0" encoding="ISO-8859-1"?>' + voc(), "cp1252"),
        ("é.txt", "0\t0.350000\t0.250000\t0.400000\t0.300000\r\r", "utf-16"),
        (
            "t.csv",
            'file;note;x1;y1;x2;y2\r\né.png;"déjà; vu";12,50;8,00;44,25;"30,00"\r\n',
            "cp1252",
        ),
        ("t.csv", "sep=;\nBoxes\nfile;Roi.X1;Roi.Y1;Roi.X2;Roi.Y2\né.png;12;8;44;30;\n", "utf-8"),
        ("t.tsv", "file\tx1\ty1\tx2\ty2\né.png\t12.50\t8.00\t44.00\t30.00", "utf-16"),
        ("m.jsonl", '{"file_name":"é.png","x":12,"y":8,"w":32,"h":22}\r\n\r\n', "utf-8"),
    ],
)
def test_moving_there_and_back_gives_the_same_bytes(name, text, encoding, move, tmp_path):
    there = move({"é.png": None, name: text.encode(encoding)}).out
    assert (there / name).read_bytes() != text.encode(encoding)
    back = ungarble.apply(MOVES[2], there, undo=True, out=tmp_path / "back", annotations="move")
    assert (back.out / name).read_bytes() == text.encode(encoding)


def test_a_voc_corner_with_an_exponent_is_read_whole(move):
    out = move({"a.xml": voc((12.5, "7.1e-15", 44, 30))}, Turn("flip")).out
    box = ElementTree.parse(out / "a.xml").find("object/bndbox")
    assert [float(each.text) for each in box] == [12.5, 30, 44, 60]


def test_a_mirror_turns_a_pose_round(move):
    out = move({"a.xml": voc(more="<pose>Left</pose>")}, Turn("mirror")).out
    assert ElementTree.parse(out / "a.xml").findtext("object/pose") == "Right"


def test_the_size_of_an_image_without_objects_is_updated(move):
    tree = coco()
    tree["images"].append({"id": 2, "file_name": "other.png", "height": HEIGHT, "width": WIDTH})
    image = COCO(move(OTHER | {"c.json": tree}).out / "c.json").imgs[2]
    assert (image["height"], image["width"]) == (WIDTH, HEIGHT)


def test_outlines_of_cvat_labelme_and_yolo_move(move):
    files = {
        "all.xml": cvat('<polyline points="1.5,2;10,20"/><ellipse cx="9" cy="8" rx="4" ry="2"/>'),
        "a.json": labelme({"shape_type": "polygon", "points": [[1.5, 2], [10, 20], [4, 4]]}),
        "a.txt": "0 0.1 0.1 0.9 0.2 0.5 0.8\n1 0.5 0.5 0.6 0.6 0.5 0.7 0.4 0.6\n",
    }
    out = move(files, Turn("transpose")).out
    line, ellipse = ElementTree.parse(out / "all.xml").find("image")
    assert line.get("points") == "2.0,1.5;20,10"
    assert ellipse.attrib == {"cx": "8", "cy": "9", "rx": "2", "ry": "4"}
    points = json.loads((out / "a.json").read_text())["shapes"][0]["points"]
    assert points == [[2, 1.5], [20, 10], [4, 4]]
    assert (out / "a.txt").read_text() == (
        "0 0.1 0.1 0.2 0.9 0.8 0.5\n1 0.5 0.5 0.6 0.6 0.7 0.5 0.6 0.4\n"
    )


def test_the_picture_inside_a_labelme_file_moves_too(move):
    out = move({"a.json": labelme(imageData=base64.b64encode(encode()).decode())}).out
    inner = base64.b64decode(json.loads((out / "a.json").read_text())["imageData"])
    assert np.array_equal(Image.open(io.BytesIO(inner)), np.rot90(draw()))


def test_labels_move_inside_archives(move):
    files = {
        "shard.tar": tarred({"b.png": None, "b.txt": YOLO}),
        "labels.zip": zipped({"inner.tgz": gzipped(tarred({"a.txt": YOLO}))}),
        "c.json.gz": gzipped(coco()),
    }
    out = move(files, Turn("flip")).out
    inner = io.BytesIO(zipfile.ZipFile(out / "labels.zip").read("inner.tgz"))
    with tarfile.open(out / "shard.tar") as shard, tarfile.open(fileobj=inner) as nested:
        for file in (shard.extractfile("b.txt"), nested.extractfile("a.txt")):
            assert np.allclose(read_yolo(file, (WIDTH, HEIGHT)), [12, 30, 44, 52])
    tree = json.loads(gzip.decompress((out / "c.json.gz").read_bytes()))
    assert tree["annotations"][0]["bbox"] == [12, 30, 32, 22]


@pytest.mark.parametrize("inside", [False, True])
def test_objects_move_in_parquet(inside, move):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    image = {"image": {"bytes": encode(), "path": "x.png"}} if inside else {"file_name": "a.png"}
    table = pa.Table.from_pylist([image | {"width": WIDTH, "height": HEIGHT, "objects": OBJECTS}])
    pq.write_table(table, file := io.BytesIO())
    new = pq.read_table(move({"metadata.parquet": file.getvalue()}).out / "metadata.parquet")
    (row,) = new.to_pylist()
    assert (new.schema, row["width"], row["height"]) == (table.schema, HEIGHT, WIDTH)
    assert row["objects"] == OBJECTS | {"bbox": [[8, 36, 22, 32]]}


@pytest.mark.parametrize(
    ("boxes", "flipped"),
    [
        ([[12, 8, 32, 22], [50, 40, 9, 9]], [[12, 30, 32, 22], [50, 11, 9, 9]]),
        ([[12, 8, 44, 30], [50, 40, 59, 49]], [[12, 30, 44, 52], [50, 11, 59, 20]]),
    ],
)
def test_the_boxes_of_items_show_their_own_layout(boxes, flipped):
    items = [{"image": Image.fromarray(draw()), "objects": {"bbox": [box]}} for box in boxes]
    moved = ungarble.apply("flip", items, annotations="move")
    assert [item["objects"]["bbox"][0] for item in moved] == flipped
    assert [item["objects"]["bbox"][0] for item in items] == boxes


def test_an_item_without_boxes_gets_its_new_size():
    item = {"image": Image.fromarray(draw()), "width": WIDTH, "height": HEIGHT}
    (moved,) = ungarble.apply("turn-left", [item | {"objects": {"bbox": []}}], annotations="move")
    assert (moved["width"], moved["height"]) == moved["image"].size == (HEIGHT, WIDTH)


def with_orientation(tag):
    (exif := Image.Exif())[0x0112] = tag
    return encode(format="jpeg", exif=exif, quality=100)


@pytest.mark.parametrize("displayed", [False, True])
@pytest.mark.parametrize("transform", MOVES, ids=repr)
def test_a_stated_size_shows_the_exif_frame(displayed, transform, move):
    def show(data):
        picture = Image.open(io.BytesIO(data))
        return ImageOps.exif_transpose(picture) if displayed else picture

    old = show(with_orientation(6))
    left, top, right, bottom = map(int, find_box(old))
    tree = coco("b.jpg", old.size[::-1], bbox=[left, top, right - left, bottom - top])
    out = move({"b.jpg": with_orientation(6), "c.json": tree}, transform).out
    new = show((out / "b.jpg").read_bytes())
    assert find_box(new) != find_box(old)
    assert read_coco(out / "c.json", new.size) == find_box(new)


POSE = "0 .3 .4 .2 .1 .25 .38 .35 .42\n"
REFUSED = {
    "pose": ({"a.txt": POSE}, "key points"),
    "pose by its YAML": ({"a.txt": "0 .1 .1 .9 .2 .5 .8", "d.yaml": "kpt_shape: [1, 2]"}, "key p"),
    "pose that leaves its box": (
        {"a.txt": "0 .5 .3 .2 .4 .45 .2 .9 .9 .55 .4 .1 .9"},
        "key points",
    ),
    "corners in COCO": ({"c.json": coco(bbox=[12, 8, 44, 30], area=704)}, "two corners"),
    "track": ({"a.txt": "0 0.3 0.4 0.2 0.1 0.9 1\n"}, "track id"),
    "score first": ({"a.txt": "0 0.98 0.3 0.4 0.2 0.1\n"}, "score"),
    "pixels in YOLO": ({"a.txt": "0 28 19 32 22\n"}, "does not lie in the image"),
    "broken line": ({"a.txt": YOLO + "0 0.5 0.5 0.1\n"}, "line 2"),
    "COCO's size": ({"c.json": coco(size=(120, 160))}, "a width of 160"),
    "VOC's size": ({"a.xml": voc(size=(0, 0))}, "a width of 0"),
    "rotation": ({"c.json": coco(attributes={"rotation": 1.0})}, "'attributes.rotation'"),
    "face_box": ({"c.json": coco(face_box=[0, 0, 1, 1])}, "'face_box'"),
    "rotated box": ({"c.json": coco(bbox=[12, 8, 32, 22, 0.3])}, "5 numbers"),
    "box mode": ({"c.json": coco(bbox_mode=0)}, "'bbox_mode'"),
    "shares in COCO": ({"c.json": coco(bbox=[0.1, 0.2, 0.3, 0.4])}, "shares"),
    "word for a number": ({"c.json": coco(bbox=[12, 8, "wide", 22])}, "'wide'"),
    "other section": ({"c.json": coco() | {"hands": [{"box": [1, 2, 3, 4]}]}}, "'hands'"),
    "panoptic": ({"c.json": coco(segments_info=[{"bbox": [1, 2, 3, 4]}])}, "'segments_info.bbox'"),
    "VOC's point": ({"a.xml": voc(more="<point><x>1</x><y>1</y></point>")}, "'point.x'"),
    "LabelMe's mask": ({"a.json": labelme({"shape_type": "mask", "points": [[1, 2]]})}, "'mask'"),
    "CVAT's cuboid": ({"all.xml": cvat('<cuboid xtl1="1" ytl1="2"/>')}, "'cuboid'"),
    "CVAT's rotation": (
        {"all.xml": cvat('<box xtl="1" ytl="2" xbr="5" ybr="6" rotation="30"/>')},
        "'rotation'",
    ),
    "other column": ({"t.csv": "file,x1,y1,x2,y2,angle\na.png,12,8,44,30,15"}, "'angle'"),
    "two layouts": ({"t.csv": "file,bbox\na.png,12 8 32 22"}, "give its numbers the titles"),
    "centres": ({"t.csv": "file,x,y,w,h\na.png,60,45,36,28"}, "give its numbers the titles"),
    "no titles": ({"t.csv": "a.png,12,8,44,30"}, "not moved"),
    "one good file": ({"a.txt": YOLO, "a.pts": "12.5 8.5"}, "a.pts"),
    "EXIF": ({"b.jpg": with_orientation(6), "b.txt": YOLO}, "EXIF"),
    "EXIF of a mask": (
        {"b.jpg": with_orientation(2), "masks/b.png": encode(draw()[..., 0] // 128)},
        "EXIF",
    ),
    "a mask that cannot be written": (
        {"a.txt": YOLO, "masks/a.png": encode(draw()[..., 0] // 128)[:-40]},
        "mask",
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_not_understood_stays_with_its_image(case, move, tmp_path):
    files, reason = REFUSED[case]
    result = move(OTHER | files)
    old, new = snapshot(tmp_path / "set"), snapshot(result.out)
    unlabelled = {"other.png", "a.png"} if "b.jpg" in files else {"other.png"}
    assert {name for name in old if old[name] != new[name]} == unlabelled
    assert reason in result.skipped[-1].reason


def test_labels_stay_if_their_image_no_longer_fits_its_array(move, tmp_path):
    np.save(file := io.BytesIO(), np.stack([draw()] * 2))
    result = move({"x.npy": file.getvalue(), "0.txt": YOLO, "1.txt": "0 28 19 32 22"})
    old, new = snapshot(tmp_path / "set"), snapshot(result.out)
    assert {name for name in old if old[name] != new[name]} == {"a.png"}


def test_moved_files_cannot_be_returned_in_memory(tmp_path):
    folder = write(tmp_path, {"a.png": None, "a.txt": YOLO})
    with pytest.raises(ungarble.InputError, match="pass `out`"):
        ungarble.apply("flip", folder, annotations="move")
