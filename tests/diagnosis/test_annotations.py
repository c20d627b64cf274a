"""No image is moved out of line with its masks and labels."""

import json

import numpy as np
import pytest
from PIL import Image

import ungarble
from tests.files import read_csv, read_image, snapshot, write_folder
from tests.planted import patches, same
from tests.real import cifar, snapshots
from ungarble.transforms import Roll, Turn

HEIGHT, WIDTH = 120, 160
ROLL = Roll(0, 50)
BOXES = np.array([[14 + 3 * k, 20 + 5 * k, 62 + 4 * k, 70 + 6 * k] for k in range(4)])  # l, t, r, b
MASKS = np.zeros((4, HEIGHT, WIDTH), np.uint8)
for mask, (left, top, right, bottom) in zip(MASKS, BOXES, strict=True):
    y, x = np.ogrid[-1 : 1 : (bottom - top) * 1j, -1 : 1 : (right - left) * 1j]
    mask[top:bottom, left:right] = x**2 + y**2 < 1.1
PICTURES = np.where(
    MASKS[..., None], snapshots()[[2, 4, 6, 0]] // 2 + 128, snapshots()[:4] // 3 * 2
)


def moved(transform, masks):
    return transform.apply(masks[..., None])[..., 0]


def bounds(mask):
    rows, columns = np.nonzero(mask)
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])


def runs(mask):
    edges = np.flatnonzero(np.diff(mask.ravel("F"), prepend=0))
    return np.diff([0, *edges, mask.size]).tolist()


def write_labels(folder, masks):
    """YOLO, VOC and COCO, for the object in each mask."""
    height, width = masks.shape[1:]
    coco = {"info": {"year": 2020}, "images": [], "annotations": []}
    (folder / "labels").mkdir(parents=True), (folder / "Annotations").mkdir()
    for k, mask in enumerate(masks):
        left, top, right, bottom = bounds(mask).tolist()
        shares = np.array([left + right, top + bottom, 2 * (right - left), 2 * (bottom - top)]) / 2
        line = " ".join(f"{x:.10f}" for x in shares / [width, height, width, height])
        (folder / "labels" / f"{k}.txt").write_text(f"7 {line}\r\n")
        (folder / "Annotations" / f"{k}.xml").write_text(
            f"<annotation><size><width>{width}</width><height>{height}</height></size>\n"
            "<object><bndbox>"
            f"<xmin>{left + 1}</xmin><ymin>{top + 1}</ymin>"
            f"<xmax>{right}</xmax><ymax>{bottom}</ymax>"
            "</bndbox></object></annotation>"
        )
        coco["images"].append(
            {"id": k + 9, "file_name": f"{k}.png", "height": height, "width": width}
        )
        box = [left, top, right - left, bottom - top]
        shape = {"size": [height, width], "counts": runs(mask)}
        coco["annotations"].append({"image_id": k + 9, "bbox": box, "segmentation": shape})
    (folder / "instances.json").write_text(json.dumps(coco))
    return folder


def data_set(folder, pictures, masks, with_masks=True):
    write_folder(folder / "images", pictures)
    if with_masks:
        write_folder(folder / "masks", masks)
    return write_labels(folder, masks)


def assert_in_line(folder, tmp_path, pictures=PICTURES, masks=MASKS):
    got, true = snapshot(folder), snapshot(write_labels(tmp_path / "true", masks))
    for name, data in true.items():
        if name.endswith(".txt"):
            assert np.allclose(*([*map(float, x.split())] for x in (got[name], data)), 0, 1e-9)
            assert got[name].endswith(b"\r\n")
        else:
            assert got[name] == data
    assert same(np.array([read_image(folder / "images" / f"{k}.png") for k in range(4)]), pictures)
    if (folder / "masks").exists():
        assert same(np.array([read_image(folder / "masks" / f"{k}.png") for k in range(4)]), masks)


@pytest.mark.parametrize(("masks", "action"), [(MASKS, "stay"), (moved(ROLL, MASKS), "move")])
def test_masks_show_where_the_annotations_were_drawn(masks, action, tmp_path):
    folder = data_set(tmp_path / "set", ROLL.apply(PICTURES), masks)
    ungarble.scan(folder, out=tmp_path / "found")
    result = ungarble.repair(folder, tmp_path / "found", out=tmp_path / "out")
    assert [(g.count, g.annotations) for g in result.findings.groups] == [(4, action)]
    assert_in_line(result.out, tmp_path)
    assert len(read_csv(result.manifest)) == {"stay": 4, "move": 17}[action]


@pytest.mark.parametrize(("masks", "action"), [(MASKS, "stay"), (moved(ROLL, MASKS), "move")])
@pytest.mark.slow
def test_with_boxes_alone_the_user_says(masks, action, run, tmp_path):
    folder = data_set(tmp_path / "set", ROLL.apply(PICTURES), masks, with_masks=False)
    (group,) = run("repair", folder, "-o", "same", "--json")["groups"]
    assert (group["repair"], snapshot("same")) == ("suspected", snapshot(folder))
    accepting = ("repair", folder, "-o", "out", "--accept", group["name"])
    assert "--annotations move" in run(*accepting, status=2)
    run(*accepting, "--annotations", action)
    assert_in_line(tmp_path / "out", tmp_path)


def test_a_mask_that_fits_neither_way_shows_nothing(tmp_path):
    folder = data_set(tmp_path / "set", ROLL.apply(PICTURES), MASKS[:, ::-1, ::-1].copy())
    assert [group.repair for group in ungarble.scan(folder).groups] == ["suspected"]


def test_a_box_across_the_seam_declines_the_repair_of_its_image(tmp_path):
    folder = data_set(tmp_path / "set", ROLL.apply(PICTURES), moved(ROLL, MASKS))
    (folder / "labels" / "2.txt").write_text("0 0.3 0.5 0.2 0.2\n")
    result = ungarble.repair(folder, out=tmp_path / "out")
    old, new = snapshot(folder), snapshot(result.out)
    assert {name for name in old if old[name] == new[name]} == {
        *("images/2.png", "masks/2.png", "labels/2.txt", "Annotations/2.xml")
    }
    before, after = (json.loads(each["instances.json"])["annotations"] for each in (old, new))
    assert [a == b for a, b in zip(before, after, strict=True)] == [False, False, True, False]
    assert "cut in two" in result.findings.skipped[-1].reason


@pytest.mark.parametrize("masks", [MASKS, np.array([patches(x[..., None])[..., 0] for x in MASKS])])
@pytest.mark.slow
def test_nobody_drew_on_a_garbled_picture(masks, tmp_path):
    folder = data_set(tmp_path / "set", np.array([*map(patches, PICTURES)]), MASKS)
    write_folder(folder / "masks", masks)
    assert_in_line(ungarble.repair(folder, out=tmp_path / "out").out, tmp_path)


@pytest.mark.parametrize("name", ["flip", "mirror", "turn-left", "anti-transpose"])
def test_apply_asks_and_then_moves_all_exactly(name, tmp_path):
    folder, turn = data_set(tmp_path / "set", PICTURES, MASKS), Turn(name)
    with pytest.raises(ungarble.InputError, match="--annotations move"):
        ungarble.apply(name, folder, out=tmp_path / "out")
    ungarble.apply(name, folder, out=tmp_path / "out", annotations="move")
    assert_in_line(tmp_path / "out", tmp_path, turn.apply(PICTURES), moved(turn, MASKS))


def test_outlines_packed_masks_and_key_points_move(tmp_path):
    folder = write_folder(tmp_path / "set", [PICTURES[0, :4, :5]] * 2)
    objects = [
        {"image_id": 0, "segmentation": [[0, 0, 2.5, 0, 1, 3]], "keypoints": [1, 1, 2, 0, 0, 0]},
        {"image_id": 1, "segmentation": {"size": [4, 5], "counts": "52200O4"}},
    ]
    images = [{"id": k, "file_name": f"{k}.png"} for k in (0, 1)]
    (folder / "a.json").write_text(json.dumps({"images": images, "annotations": objects}))
    turned = ungarble.apply("half-turn", folder, out=tmp_path / "out", annotations="move").out
    first, second = json.loads((turned / "a.json").read_text())["annotations"]
    assert (first["segmentation"], first["keypoints"]) == (
        [[5, 4, 2.5, 4, 4, 1]],
        [4, 3, 2, 0, 0, 0],
    )
    assert second["segmentation"]["counts"] == "6121003"  # runs of 6, 1, 2, 2, 2, 2 and 5
    mirrored = ungarble.apply("mirror", folder, out=tmp_path / "other", annotations="move")
    assert (mirrored.changed, "left and right" in mirrored.skipped[-1].reason) == (1, True)


@pytest.mark.parametrize("action", ["stay", "move"])
@pytest.mark.slow
def test_a_flipped_set_takes_its_masks_along_only_if_they_are_flipped_too(action):
    true, reference = cifar()[:200], cifar()[200:]
    shapes = [
        np.asarray(Image.fromarray(x).convert("L").resize((8, 8)).resize((32, 32), 3)) for x in true
    ]
    masks = np.array([x > np.median(x) for x in shapes], np.uint8)
    drawn = masks if action == "stay" else masks[:, ::-1]
    items = [{"mask": mask, "image": x[::-1]} for x, mask in zip(true, drawn, strict=True)]
    findings = ungarble.scan(items, reference=reference)
    assert findings.groups[0].annotations == action
    in_line = [
        same(item["mask"], mask) == same(item["image"], x)
        or (not same(item["image"], x) and same(item["mask"], given))
        for item, x, mask, given in zip(
            ungarble.repair(items, findings), true, masks, drawn, strict=True
        )
    ]
    assert (all(in_line), findings.groups[0].count > 180) == (True, True)


def test_the_boxes_of_an_item_are_never_left_behind():
    items = [
        {"image": x, "boxes": box.tolist()}
        for x, box in zip(ROLL.apply(PICTURES), BOXES, strict=True)
    ]
    (group,) = (findings := ungarble.scan(items)).groups
    assert group.repair == "suspected"
    with pytest.raises(ungarble.InputError, match="not moved"):
        ungarble.repair(items, findings, accept=group.name, annotations="move")


def test_captions_and_other_splits_are_no_annotations(tmp_path):
    folder = write_folder(tmp_path / "set" / "images" / "train", ROLL.apply(PICTURES)).parents[1]
    write_folder(folder / "images" / "val", PICTURES)
    (folder / "labels" / "val").mkdir(parents=True)
    for k in range(4):
        (folder / "images" / "train" / f"{k}.txt").write_text("2 cups on a table")
        (folder / "labels" / "val" / f"{k}.txt").write_text("0 0.5 0.5 0.1 0.1")
    assert [(g.count, g.annotations, g.caveat) for g in ungarble.scan(folder).groups] == [
        (4, "", "")
    ]


@pytest.mark.parametrize(
    ("image", "other", "action"),
    [
        ("leftImg8bit/a_{}_leftImg8bit", "gtFine/a_{}_gtFine_color.png", "move"),
        ("images/img_{}", "masks/mask_{}.png", "move"),
        ("train/s{}", "trainannot/s{}.png", "move"),
        ("train/s{}", "train_labels/s{}_L.png", "move"),
        ("s{}/images/a", "s{}/masks/0f3c.png", "ask"),
        ("images/{}", "masks/{}.npy", "ask"),
        ("image_2/{}", "label_2/{}.txt", "ask"),
        ("train/{}", "train/metadata.jsonl", "ask"),
    ],
)
def test_annotations_of_any_layout_hold_their_images_back(image, other, action, tmp_path):
    write_folder(tmp_path, {image.format(k): x for k, x in enumerate(ROLL.apply(PICTURES))})
    for k, mask in enumerate(moved(ROLL, MASKS)):
        (path := tmp_path / other.format(k)).parent.mkdir(exist_ok=True)
        if path.suffix in (".png", ".npy"):
            Image.fromarray(mask).save(path) if path.suffix == ".png" else np.save(path, mask)
        else:
            with path.open("a") as file:
                line = json.dumps({"file_name": f"{k}.png", "bbox": [1, 2, 3, 4]})
                print(
                    "Car 0.0 0 -1.5 587.0 173.3 614.1 200.1" if "label" in other else line,
                    file=file,
                )
    groups = ungarble.scan(tmp_path).groups
    assert [(g.count, g.annotations) for g in groups if g.repair != "none"] == [(4, action)]
