"""Whatever refers to an image and could hold coordinates is an annotation, and nothing else is."""

import base64
import io
import json
import pickle
import unicodedata

import numpy as np
import pytest

import ungarble
from tests.datasets.labels.sets import (
    YOLO,
    coco,
    cvat,
    draw,
    encode,
    gzipped,
    labelme,
    tarred,
    voc,
    write,
    zipped,
)
from tests.files import snapshot
from tests.real import snapshots
from ungarble.datasets.collections import open_plain
from ungarble.datasets.labels import Annotations
from ungarble.datasets.labels.pairing import Directory
from ungarble.diagnosis.annotations.alignment import is_mask


def find_labelled(images):
    source = open_plain(images)
    found = Annotations(source, range(len(source.names)), is_mask)
    return sorted(source.names[k] for k in found.labels)


def save_arrays(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def list_objects(name):
    return [{"image": name, "annotations": [{"coordinates": {"x": 28, "y": 19, "width": 32}}]}]


def list_regions(name):
    shape = {"name": "polygon", "all_points_x": [12, 44, 30], "all_points_y": [8, 8, 30]}
    return {f"{name}1234": {"filename": name, "regions": [{"shape_attributes": shape}]}}


# Each takes the name of an image, and gives files that annotate it.
ANNOTATIONS = {
    "COCO": lambda name: {"instances.json": coco(name)},
    "compressed": lambda name: {"instances.json.gz": gzipped(coco(name))},
    "zip of labels": lambda name: {"labels.zip": zipped({f"{name[:-4]}.txt": YOLO})},
    "nested archives": lambda name: {
        "x.tgz": gzipped(tarred({"y.zip": zipped({"c": coco(name)})}))
    },
    "VOC after the whole name": lambda name: {f"{name}.xml": voc(name="")},
    "VOC of another name": lambda name: {"xml/0001.xml": voc(name=name)},
    "Open Images": lambda name: {"t.csv": f"ImageID,XMin,XMax,YMin,YMax\n{name[:-4]},.1,.5,.2,.6"},
    "corners": lambda name: {"t.csv": f"file;x1;y1;x2;y2\r{name};1;2;3;4\r"},
    "sizes": lambda name: {"t.tsv": f"img\tx\ty\tw\th\n{name}\t1\t2\t3\t4\n".encode("utf-16")},
    "one cell": lambda name: {"t.csv": f'image_id,bbox\n{name[:-4]},"[1, 2, 3, 4]"\n'},
    "no titles": lambda name: {"t.csv": f"{name},12,8,44,30,cat\n"},
    "foreign titles": lambda name: {"t.csv": f"Bild,links,oben,rechts,unten\n{name},12,8,44,30"},
    "one point": lambda name: {"t.csv": f"file,nose_x,nose_y\n{name},3,4\n"},
    "run lengths": lambda name: {"t.csv": f"ImageId,EncodedPixels\n{name},97 12 157 12\n"},
    "CelebA": lambda name: {"list.txt": f"1\nimage_id x_1 y_1 width height\n{name}  95 71 26 33"},
    "WIDER FACE": lambda name: {"faces.txt": f"{name}\n1\n12 8 32 22 0 0 0 0 0 0\n"},
    "VIA": lambda name: {"via.json": list_regions(name)},
    "CreateML": lambda name: {"ml.json": list_objects(name)},
    "BDD100K": lambda name: {"b.json": [{"name": name, "labels": [{"box2d": {"x1": 1, "y1": 2}}]}]},
    "Supervisely": lambda name: {f"ann/{name}.json": {"objects": [{"exterior": [[1, 2], [3, 4]]}]}},
    "names as keys": lambda name: {"all.json": {name: [12, 8, 44, 30]}},
    "an address": lambda name: {
        "t.json": [{"u": f"s3://b/{name.replace(' ', '%20')}", "pt": [1, 2]}]
    },
    "OpenPose": lambda name: {f"{name[:-4]}_keypoints.json": {"people": [{"p": [12.5, 8, 0.9]}]}},
    "ICDAR": lambda name: {f"gt_{name[:-4]}.txt": "12,8,44,8,44,30,12,30,Open all day"},
    "points": lambda name: {f"{name[:-4]}.pts": "version: 1\n{\n12.5 8.5\n44.5 30.5\n}"},
    "KITTI": lambda name: {f"label_2/{name[:-4]}.txt": "Car 0.0 0 -1.5 12.0 8.3 44.1 30.1"},
    "YAML": lambda name: {"all.yaml": f"- file: {name}\n  bbox:\n  - 1\n  - 2\n"},
    "pickle": lambda name: {"all.pkl": pickle.dumps({name: [12, 8, 44, 30]}, protocol=2)},
    "MATLAB": lambda name: {f"GT_{name[:-4]}.mat": b"MATLAB 5.0"},
    "depth": lambda name: {f"{name[:-4]}.pfm": b"Pf\n1 1\n-1\n\0\0\0\0"},
    "grounded caption": lambda name: {"m.jsonl": {"image": name, "text": "a cat [1, 2, 3, 4]"}},
    "PASCAL 1": lambda name: {
        f"{name[:-4]}.txt": "Bounding box for the first object : (12, 8) - (44, 30)"
    },
    "location tokens": lambda name: {"m.jsonl": {"image": name, "suffix": "<loc_1>" * 4 + "cat"}},
    "hOCR": lambda name: {f"{name[:-4]}.hocr": "<p title='bbox 12 8 44 30'>Open</p>"},
    "savetxt": lambda name: {
        f"{name[:-4]}.txt": " ".join(f"{x:e}" for x in (0, 0.3, 0.4, 0.2, 0.1))
    },
    "broken JSON": lambda name: {"instances.json": json.dumps(coco(name))[:-9]},
}


@pytest.mark.parametrize("kind", ANNOTATIONS)
@pytest.mark.parametrize("name", ["cat1.png", "0012.png", "Café au lait (2).png"])
def test_an_annotation_holds_back_the_image_that_it_names(kind, name, tmp_path):
    stored = unicodedata.normalize("NFD", name).upper()
    write(tmp_path, {f"images/{stored}": None, "images/dog.png": None} | ANNOTATIONS[kind](name))
    assert find_labelled(tmp_path) == [f"images/{stored}"]


@pytest.mark.parametrize(
    "files",
    [
        {"gt/gt.txt": "1,1,12,8,32,22,1,1,1\n"},
        {"bounding_boxes.txt": "57 12.0 8.0 32.0 22.0\n", "images.txt": "57 000001.png\n"},
        {"groundtruth_rect.txt": "12.5,8,32,22\n"},
        {"results.json": [{"image_id": 1, "bbox": [1, 2, 3, 4], "score": 0.5}]},
        {"t.csv": "image_id,x,y,w,h\n1,12,8,32,22\n"},
        {"tracks.xml": '<annotations><track><box xtl="1" ytl="2"/></track></annotations>'},
        {"y.npz": save_arrays(y=np.array([[12, 8, 32, 22]]))},
        {"digitStruct.mat": b"MATLAB 7.3"},
        {"default.tfrecord-00000-of-00001": b"\0\1"},
        {"pose.npz": save_arrays(imgname=["000001.png"] * 9, part=np.full((9, 17, 3), 12.5))},
        {"gt.npz": save_arrays(pos=np.full((16, 2, 3), 12.5))},
        {"labels.zip": b"PK cut short"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_labels_that_go_by_number_or_order_hold_back_their_own_folder(files, tmp_path):
    write(tmp_path / "one", {"img1/000001.png": None} | files)
    write(tmp_path / "other", {"img1/other.png": None})
    assert find_labelled(tmp_path) == ["one/img1/000001.png"]


CAPTION = "A 1967 Ford with 4 doors, parked at 12 Main Street on May 5, 2019"
SAMPLE = {"key": "0", "width": 512, "height": 384, "original_width": 900, "similarity": 0.31}
HARMLESS = {
    "classes": {"labels.csv": "file,label\n12.png,37\n13.png,41\n"},
    "classes by id": {"labels.csv": "12,37\n13,41\n"},
    "classes with folds": {"train.txt": "12.png 37 2\n13.png 41 3\n"},
    "classes, species and breeds": {"list.txt": "12.png 37 2 25\n13.png 12 1 12\n"},
    "attributes": {"list_attr.txt": "2\nBald Young Hat Male\n12.png -1 1 1 -1\n13.png 1 1 -1 1"},
    "one-hot": {"t.csv": "id,cat,dog,owl,eel\n12,0,1,0,0\n13,1,0,0,0\n"},
    "soft labels": {"t.csv": "file,cat,dog,owl,eel\n12.png,0.1,0.2,0.3,0.4\n"},
    "several classes": {"t.json": [{"file": "12.png", "labels": x} for x in ([17, 42, 55], [9])]},
    "classes by name": {"labels.json": {"12.png": 37, "13.png": 41}},
    "classes in order": {"labels.json": [37, 41], "labels.npz": save_arrays(y=np.array([37, 41]))},
    "class names": {
        "labels/classes.txt": "cat\ndog\n",
        "ids.json": {x: k for k, x in enumerate("abcde")},
    },
    "captions": {"12.txt": CAPTION, "13.caption": "2 cups"},
    "table of captions": {"metadata.jsonl": {"file_name": "12.png", "text": CAPTION}},
    "sizes and scores": {"12.json": SAMPLE, "12.cls": "37"},
    "COCO captions": {
        "c.json": coco("12.png") | {"annotations": [{"image_id": 1, "caption": "2"}]}
    },
    "empty YOLO": {"labels/12.txt": ""},
    "labels of other images": {"val.json": coco("99.png"), "val.csv": "99.png,12,8,44,30"},
    "settings": {"config.json": {"mean": [0.48, 0.45, 0.4]}, "data.yaml": "nc: 80\nbox: 7.5\n"},
    "a training log": {"results.csv": "epoch,a,b,c,d\n12,0.5,1.25,0.75,2.5\n"},
    "code and notes": {"crop.py": "x = 12\ny = 13\n", "README.md": "Made in 2019, 2020 and 2021."},
    "Ultralytics' log": {"runs/results.csv": "epoch,train/box_loss,val/box_loss\n12,1.5,1.25\n"},
    "colours": {"dict.csv": "name,r,g,b\nsky,70,130,180\n", "label_colors.txt": "70 130 180 sky"},
    "ids of captions": {"k.json": [{"filename": "12.png", "sentids": [10, 11, 12, 13, 14]}]},
    "a class with the name of a mask": {"target/a.png": None, "Ann/b.png": None},
    "sound": {"12.wav": b"RIFF\0\0\0\0WAVE"},
    "system files": {
        ".DS_Store": b"\0\0\0\1Bud1\0" + "12.png".encode("utf-16-be"),
        "._12.png": b"\0",
    },
}


@pytest.mark.parametrize("kind", HARMLESS)
def test_classes_captions_and_settings_hold_nothing_back(kind, tmp_path):
    assert find_labelled(write(tmp_path, {"12.png": None, "13.png": None} | HARMLESS[kind])) == []


def test_labels_in_a_shard_are_found(tmp_path):
    shard = tarred(
        {"0.png": None, "0.json": {"boxes": [[1, 2, 3, 4]]}, "1.png": None, "1.cls": "3"}
    )
    assert find_labelled(write(tmp_path, {"shard.tar": shard})) == ["shard.tar/0.png"]


def test_a_preview_does_not_take_the_labels_from_its_image(tmp_path):
    write(tmp_path, {"images/a.png": None, "v2/previews/a.png": None, "v2/labels/a.txt": YOLO})
    assert find_labelled(tmp_path) == ["images/a.png", "v2/previews/a.png"]


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("img_dir/a1.png", "ann_dir/a1.png"),
        ("104_sat.jpg", "104_mask.png"),
        ("train_1.bmp", "train_1_anno.bmp"),
        ("stills/a_1.png", "LabeledApproved_full/a_1_L.png"),
        ("ADE_1.jpg", "ADE_1_parts_2.png"),
        ("Images/img1.png", "Masks/img1_mask_0.png"),
        ("images/0f3c.jpg", "masks/0f3c_m01_5e1a.png"),
    ],
)
def test_masks_are_paired_under_their_usual_names(image, mask):
    directory = Directory([image, mask, "other.png"])
    assert directory.pair_masks(directory.list_stems([1])) == {0: [1]}


def test_a_long_series_is_read_only_where_it_matters(tmp_path, monkeypatch):
    tiny = encode(draw()[:4, :4])
    files = {f"images/{k}.png": tiny for k in range(300)}
    source = open_plain(write(tmp_path, files | {f"labels/{k}.txt": YOLO for k in range(300)}))
    loaded, load = [], source.store.load
    monkeypatch.setattr(source.store, "load", lambda k: loaded.append(k) or load(k))
    assert (Annotations(source, [7], is_mask).labels, len(loaded)) == ({7: "labels/7.txt"}, 1)


@pytest.mark.parametrize("title", ["x_left y_top", "links oben", "label fold"])
def test_the_columns_beside_images_are_judged_too(title, tmp_path):
    titles, image = title.split(), base64.b64encode(encode()).decode()
    table = write(tmp_path, {"t.csv": f"{titles[0]},{titles[1]},image\n12,30,{image}\n"}) / "t.csv"
    arrays = {"images": np.stack([draw()] * 2), titles[0]: [12, 13], titles[1]: [30, 31]}
    np.savez(tmp_path / "t.npz", **arrays)
    items = [{"image": draw(), titles[0]: 12, titles[1]: 30}]
    found = [bool(find_labelled(each)) for each in (table, tmp_path / "t.npz", items)]
    assert found == [title != "label fold"] * 3


def test_the_classes_of_a_batch_are_not_coordinates():
    images = np.stack([draw()] * 4)
    assert find_labelled([(images, np.array([12, 8, 44, 30]))] * 2) == []
    assert len(find_labelled([(images, np.array([[12, 8, 44, 30]] * 4))] * 2)) == 8


def test_each_clip_gets_its_own_masks():
    clips = [f"480p/v{k}" for k in range(470, 490)] + ["1/2", "2/1"]
    names = [f"{top}/{clip}/00000.png" for top in ("JPEGImages", "Annotations") for clip in clips]
    pairs = Directory(names).pair_masks(["00000"])
    assert pairs == {k: [k + len(clips)] for k in range(len(clips))}


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": labelme()},
        {"annotations.xml": cvat()},
        {"metadata.jsonl": {"file_name": "a.png", "objects": {"bbox": [[12, 8, 32, 22]]}}},
        {"panoptic.json": coco(bbox=None, segments_info=[{"bbox": [12, 8, 32, 22]}])},
        ANNOTATIONS["KITTI"]("a.png"),
        {"gt/gt.txt": "1,1,12,8,32,22,1,1,1\n"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_apply_asks_beside_any_labels(files, tmp_path):
    folder = write(tmp_path / "set", {"a.png": None} | files)
    for out in (tmp_path / "out", None):
        with pytest.raises(ungarble.InputError, match="--annotations move"):
            ungarble.apply("flip", folder, out=out)
    assert ungarble.apply("bgr", folder, out=tmp_path / "bgr").changed == 1
    ungarble.apply("flip", folder, out=tmp_path / "out", annotations="stay")
    old, new = snapshot(folder), snapshot(tmp_path / "out")
    assert [name for name in old if old[name] != new[name]] == ["a.png"]


def test_a_default_repair_waits_for_annotated_images_alone(tmp_path):
    rolled = np.roll(snapshots()[:2], 50, axis=2)
    files = {"a b.png": encode(rolled[0]), "c.png": encode(rolled[1])}
    folder = write(tmp_path / "set", files | ANNOTATIONS["VIA"]("a b.png"))
    result = ungarble.repair(folder, out=tmp_path / "out")
    old, new = snapshot(folder), snapshot(result.out)
    assert [name for name in old if old[name] != new[name]] == ["c.png"]


def test_labels_that_came_after_the_scan_are_asked_about(tmp_path):
    folder = write(tmp_path / "set", {"a.png": encode(np.roll(snapshots()[0], 50, axis=1))})
    ungarble.scan(folder, out=tmp_path / "found")
    write(folder, {"a.txt": YOLO})
    with pytest.raises(ungarble.InputError, match="--annotations move"):
        ungarble.repair(folder, tmp_path / "found", out=tmp_path / "out")
    result = ungarble.repair(folder, tmp_path / "found", out=tmp_path / "out", annotations="stay")
    assert result.changed == 1
