"""Boxes, key points and embeddings are arrays too. Their names and sizes tell them from images."""

import re
from collections.abc import Mapping
from typing import TypeVar

NARROWEST = 8  # side of an image that lies beside others
NOT_AN_IMAGE = "an array that is not taken for an image"
_ANNOTATION = re.compile(
    r"b?box(es)?|labels?|class(es)?|(key)?points?|kpts?|joints?|landmarks?|embed(ding)?s?|features?"
    r"|logits|tokens?|attention|ids?"
)
MASK_WORDS = (
    r"masks?|seg(?:s|m|map|mentations?)?(?:class|object)?|labels?(?:ids)?|lbl|annot(?:ations?)?"
    r"|gt(?:fine|coarse)?|ground_?truths?|trimaps?|targets?|instances?(?:ids)?|manual"
    r"|anno?s?|labeledapproved|panoptic|semantic|parts(?=_\d)"
)
_MASK = re.compile(
    rf"(?<![a-z])(?:train|val|test)?(?:{MASK_WORDS})(?:tr|ts)?(?![a-z])", re.IGNORECASE
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PICTURE = re.compile(r"x|images?|imgs?|pixels?|rgb|frames?")

Key = TypeVar("Key")


def split_words(name: str) -> list[str]:
    """Split the last step of a name into lower-case words, however they are joined."""
    return [word.lower() for word in _WORD.findall(name.rpartition("/")[2])]


def names_pictures(name: str) -> bool:
    return any(map(_PICTURE.fullmatch, split_words(name)))


def names_annotations(name: str) -> bool:
    """As `gt_boxes` and `image_ids` do, and `labelled_image` and `class_image` do not."""
    words = split_words(name)
    marks = [k for k, word in enumerate(words) if _ANNOTATION.fullmatch(word)]
    return bool(marks) and not any(map(_PICTURE.fullmatch, words[marks[-1] :]))


def names_mask(name: str) -> int:
    """How often a whole path says that it is a mask's."""
    return len(_MASK.findall(name))


def annotations_among(arrays: Mapping[Key, tuple[str, tuple[int, ...]]]) -> list[Key]:
    """Those that are named as annotations, given each one's name and its sides as an image.

    One with the sides of another image is a mask, and so an image itself. Where there is no other
    image, the name does not count: some call their images `features`.
    """
    named = [key for key, (name, _) in arrays.items() if names_annotations(name)]
    sides = {own for key, (_, own) in arrays.items() if key not in named}
    if not sides:
        return [key for key in named if min(arrays[key][1]) < NARROWEST]
    return [key for key in named if arrays[key][1] not in sides]
