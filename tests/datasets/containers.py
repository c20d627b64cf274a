"""Each container, written and read by the library that people use for it.

A reader gives the images, and everything else that a copy must keep.
"""

import base64
import csv
import datetime
import gzip
import io
import struct
import tarfile
import zipfile

import numpy as np
import pytest
from PIL import Image

from tests.files import read_image, snapshot


def encoded(image, kind="PNG", **options):
    Image.fromarray(np.ascontiguousarray(image)).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def members(images):
    """As WebDataset lays them out: each image, and then its label."""
    for index, image in enumerate(images):
        yield f"größe/{index:03}.PNG", encoded(image)
        yield f"größe/{index:03}.cls", b"%d" % (index % 10)


def split(files):
    """`files` are tuples of a name, the bytes, and any attributes."""
    images = [read_image(io.BytesIO(data)) for name, data, *_ in files if name.endswith(".PNG")]
    return images, [(name, name.endswith(".PNG") or data, *more) for name, data, *more in files]


def write_tree(path, images):
    for name, data in members(images):
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(data)


def read_tree(path):
    return split(snapshot(path).items())


def write_zip(path, images):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = b"a comment"
        archive.mkdir("größe")
        for name, data in members(images):
            archive.writestr(zipfile.ZipInfo(name, (2001, 2, 3, 4, 5, 6)), data, len(data) % 2 * 8)


def read_zip(path):
    with zipfile.ZipFile(path) as archive:
        files = [
            (m.filename, archive.read(m), m.date_time, m.compress_type) for m in archive.infolist()
        ]
        return split([*files, ("", archive.comment)])


def write_tar(path, images):
    with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as archive:
        for name, data in members(images):
            member = tarfile.TarInfo(name)
            member.size, member.mtime, member.uname = len(data), 1e9 + 0.5, "owner"
            archive.addfile(member, io.BytesIO(data))


def read_tar(path):
    with tarfile.open(path, "r:gz" if path.suffix == ".gz" else "r:") as archive:
        return split([(m.name, archive.extractfile(m).read(), m.mtime, m.uname) for m in archive])


def write_npz(path, images):
    np.savez_compressed(path, labels=np.arange(len(images)), images=images.transpose(0, 3, 1, 2))


def read_npz(path):
    with np.load(path) as arrays:
        return arrays["images"].transpose(0, 2, 3, 1), (list(arrays), arrays["labels"].tolist())


def write_idx(path, images):
    data = struct.pack(">4B4I", 0, 0, 8, 4, *images.shape) + images.tobytes()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)


def read_idx(path):
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return np.frombuffer(data[20:], "u1").reshape(struct.unpack(">4I", data[4:20])), data[:20]


def write_hdf5(path, images):
    with pytest.importorskip("h5py").File(path, "w") as file:
        file.create_dataset("train/x", data=images, compression="gzip").attrs["unit"] = "counts"
        file["train/y"], file["names"] = np.arange(len(images)), ["cat", "dog"]
        file["train/embeddings"] = np.random.default_rng(0).normal(size=(len(images), 256))


def read_hdf5(path):
    with pytest.importorskip("h5py").File(path) as file:
        x, rest = file["train/x"], ("train/y", "train/embeddings", "names")
        return x[:], (dict(x.attrs), x.compression, [file[key][:].tolist() for key in rest])


def write_parquet(path, images):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    cells = [{"bytes": encoded(image), "path": f"{k}.png"} for k, image in enumerate(images)]
    notes = {"huggingface": '{"info": {"features": {"image": {"_type": "Image"}}}}'}
    table = pa.table({"label": np.arange(len(images), dtype="i2"), "image": cells}, metadata=notes)
    pq.write_table(table, path, row_group_size=16, compression="zstd")


def read_parquet(path):
    with pytest.importorskip("pyarrow.parquet").ParquetFile(path) as file:
        rows = file.read().to_pylist()
        images, rest = split([(".PNG", row["image"].pop("bytes")) for row in rows])
        schema = file.schema_arrow
        return images, (rest, rows, schema, schema.metadata, file.num_row_groups)


def write_rows(path, images):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["label", *(f"pixel{k}" for k in range(images[0].size))])
        writer.writerows([f"a, {k}", *image.ravel().tolist()] for k, image in enumerate(images))


def read_rows(path):
    with path.open(newline="") as file:
        header, *rows = csv.reader(file)
    images = np.array([row[1:] for row in rows], int).astype("u1").reshape(-1, 32, 32, 3)
    return images, (header, [row[0] for row in rows], path.read_bytes().count(b"\r\n"))


def write_odd_npy(path, images):
    """In Fortran's order, with a second array behind it."""
    with path.open("wb") as file:
        np.save(file, np.asfortranarray(images))
        np.save(file, np.arange(len(images)))


def read_odd_npy(path):
    with path.open("rb") as file:
        images = np.load(file)
        return images, (images.flags.f_contiguous, np.load(file).tolist())


def write_wrapped_zip(path, images):
    write_zip(path, images)
    path.write_bytes(b"#!/bin/sh\n" + path.read_bytes() + b"a signature")


def read_wrapped_zip(path):
    images, rest = read_zip(path)
    return images, (rest, path.read_bytes()[:10], path.read_bytes()[-11:])


def write_hdf5_files(path, images):
    h5py = pytest.importorskip("h5py")
    with h5py.File(path, "w", userblock_size=512) as file:
        column = file.create_dataset("files", (len(images) - 2,), h5py.vlen_dtype("u1"))
        for row, image in enumerate(images[:-2]):
            column[row] = np.frombuffer(encoded(image), "u1")
        file["one/bytes"] = np.frombuffer(encoded(images[-2]), "u1")
        file["one/opaque"] = np.void(encoded(images[-1]))
        file["one/opaque"].attrs["class"], file["labels"] = "cat", np.arange(len(images))


def read_hdf5_files(path):
    with pytest.importorskip("h5py").File(path) as file:
        cells = [*file["files"], file["one/bytes"][:], file["one/opaque"][()]]
        images, _ = split([(".PNG", cell.tobytes()) for cell in cells])
        return images, (dict(file["one/opaque"].attrs), list(file["labels"]), file.userblock_size)


def write_nested_parquet(path, images):
    """Lists of any length, beside the times of Spark."""
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    cells = [{"bytes": encoded(image), "path": f"{k}.png"} for k, image in enumerate(images)]
    rows = [cells[:1], None, [], cells[1:3], cells[3:]]
    until = [datetime.datetime(9999, 12, 31)] * 5
    table = pa.table({"until": until, "views": rows, "sound": [b"RIFF....WAVE"] * 5})
    pq.write_table(
        table, path, row_group_size=2, use_deprecated_int96_timestamps=True, store_schema=False
    )


def read_nested_parquet(path):
    pq = pytest.importorskip("pyarrow.parquet")
    with pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
        rows = file.read().to_pylist()
        cells = [cell for row in rows for cell in row["views"] or ()]
        images, _ = split([(".PNG", cell.pop("bytes")) for cell in cells])
        return images, (rows, str(file.schema).partition("\n")[2], file.metadata.metadata)


def cells(pack, unpack):
    """A table with each image in one cell."""

    def write(path, images):
        with path.open("w", newline="") as file:
            rows = ([k % 7, pack(image), "Training"] for k, image in enumerate(images))
            csv.writer(file).writerows([["emotion", "pixels", "Usage"], *rows])

    def read(path):
        with path.open(newline="") as file:
            header, *rows = csv.reader(file)
        return [unpack(row.pop(1)) for row in rows], (header, rows)

    return write, read


def shards(suffix, write, read):
    def write_shards(path, images):
        (path / "data").mkdir(parents=True)
        (path / "README.md").write_text("A card.")
        for number, part in enumerate(np.array_split(images, 3)):
            write(path / "data" / f"{number}{suffix}", part)

    def read_shards(path):
        images, rest = zip(*map(read, sorted(path.glob(f"data/*{suffix}"))), strict=True)
        return np.concatenate(images), (rest, list(snapshot(path)))

    return write_shards, read_shards


CONTAINERS = {
    "tree": (write_tree, read_tree),
    "set.ZIP": (write_zip, read_zip),
    "set.tar": (write_tar, read_tar),
    "set.tar.gz": (write_tar, read_tar),
    "set.npy": (np.save, lambda path: (np.load(path), None)),
    "set.npz": (write_npz, read_npz),
    "set-idx4-ubyte": (write_idx, read_idx),
    "set-idx4-ubyte.gz": (write_idx, read_idx),
    "set.h5": (write_hdf5, read_hdf5),
    "set.parquet": (write_parquet, read_parquet),
    "set.csv": (write_rows, read_rows),
    "set-twice.npy": (write_odd_npy, read_odd_npy),
    "set-wrapped.zip": (write_wrapped_zip, read_wrapped_zip),
    "set-files.h5": (write_hdf5_files, read_hdf5_files),
    "set-nested.parquet": (write_nested_parquet, read_nested_parquet),
    "set-cells.csv": cells(
        lambda image: " ".join(map(str, image.flat)),
        lambda cell: np.array(cell.split(), "u1").reshape(32, 32, 3),
    ),
    "set-base64.csv": cells(
        lambda image: base64.b64encode(encoded(image)).decode(),
        lambda cell: read_image(io.BytesIO(base64.b64decode(cell))),
    ),
    "tar-shards": shards(".tar", write_tar, read_tar),
    "parquet-shards": shards(".parquet", write_parquet, read_parquet),
    "npy-shards": shards(".npy", np.save, lambda path: (np.load(path), None)),
}
