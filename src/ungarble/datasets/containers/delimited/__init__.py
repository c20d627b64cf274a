"""CSV and TSV with an image in each row. A copy differs in nothing but the pixels that change."""

from ungarble.datasets.arrays import ArrayFile
from ungarble.datasets.containers.delimited.cells import FileCells, PixelCells, find_cells
from ungarble.datasets.containers.delimited.rows import PixelRows
from ungarble.datasets.containers.delimited.table import Table
from ungarble.datasets.files import FileStore
from ungarble.datasets.form import Hints
from ungarble.datasets.local import LocalFile


def open_table(file: LocalFile, hints: Hints) -> FileStore | ArrayFile:
    """An image is a file in one cell, its pixels in one cell, or a pixel in each column."""
    table = Table.read(file)
    if found := find_cells(table, FileCells.size_of):
        return FileCells(found)
    if found := find_cells(table, PixelCells.size_of):
        return PixelCells(found)
    return PixelRows(table, hints.shape or ())
