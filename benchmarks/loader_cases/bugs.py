"""List the buggy loaders with their causes."""

from collections import namedtuple

from benchmarks.loader_cases import sampling_bugs, target_bugs, value_bugs

# `build(seed, broken=True, finish=...)` gives the loader, or a dict of loaders. `broken=False`
# removes the bug, and `finish` is applied to each image just before the data set returns it.
Bug = namedtuple("Bug", ["build", "cause"])

BUGS = {
    "divided twice": Bug(
        value_bugs.divide_twice,
        "The images are divided by 255 both before and inside the normalisation.",
    ),
    "not divided": Bug(
        value_bugs.omit_division, "ImageNet's statistics for 0..1 are applied to values in 0..255."
    ),
    "mixed scales": Bug(
        value_bugs.mix_scales,
        "A fifth of the images are read as floats in 0..1 and divided by 255 again.",
    ),
    "uint8 overflow": Bug(
        value_bugs.wrap_brightness,
        "Brightness is added in uint8, so the highlights of some images wrap to dark.",
    ),
    "clipped after normalising": Bug(
        value_bugs.clip_normalised,
        "The images are clamped to 0..1 after they have been normalised.",
    ),
    "cast after normalising": Bug(
        value_bugs.cast_normalised,
        "Normalised values are stored in a uint8 array, which truncates and wraps them.",
    ),
    "NaN": Bug(
        value_bugs.take_log_of_zero,
        "The logarithm of a zero pixel turns the whole standardised scan into NaN.",
    ),
    "blank samples": Bug(
        value_bugs.hide_read_errors,
        "Files that fail to open are silently replaced with black images.",
    ),
    "dead channel": Bug(
        value_bugs.skip_last_channel,
        "A loop over the channels stops early and leaves blue at zero.",
    ),
    "16-bit saturation": Bug(
        value_bugs.saturate_deep_scans,
        "Pillow's conversion to 8 bits clips 16-bit scans at 255 instead of scaling them.",
    ),
    "inverted scans": Bug(
        value_bugs.ignore_polarity,
        "A quarter of the scans are stored as negatives and are never inverted back.",
    ),
    "reshape for permute": Bug(
        value_bugs.reshape_channels,
        "The channels are moved to the front with reshape instead of permute.",
    ),
    "width and height swapped": Bug(
        value_bugs.swap_buffer_sides,
        "The pixel buffer is reshaped to width by height instead of height by width.",
    ),
    "transposed images": Bug(
        value_bugs.transpose_sides,
        "Reversing all axes to put the channels first also swaps rows and columns.",
    ),
    "BGR": Bug(value_bugs.leave_bgr, "OpenCV's BGR images are never converted to RGB."),
    "shared buffer": Bug(
        sampling_bugs.reuse_buffer,
        "Every sample is the same tensor, so each batch holds copies of its last image.",
    ),
    "worker seeds": Bug(
        sampling_bugs.copy_worker_generator,
        "Both workers inherit one random state and draw identical patches.",
    ),
    "unsharded stream": Bug(
        sampling_bugs.omit_sharding, "Both workers of an iterable data set stream the same images."
    ),
    "wrong index": Bug(
        sampling_bugs.index_by_label,
        "Images are looked up by label instead of index, so only ten are ever used.",
    ),
    "overlapping splits": Bug(
        sampling_bugs.overlap_splits, "A quarter of the validation images are also training images."
    ),
    "validation not normalised": Bug(
        sampling_bugs.skip_val_normalisation,
        "The validation transform lacks the normalisation that training has.",
    ),
    "validation statistics": Bug(
        sampling_bugs.change_val_statistics,
        "Validation uses a mean and deviation of 0.5 while training uses ImageNet's.",
    ),
    "flipped masks": Bug(
        target_bugs.flip_mask_apart,
        "The image and its mask are flipped independently, so half of the pairs disagree.",
    ),
    "transposed masks": Bug(
        target_bugs.transpose_mask, "The masks have their rows and columns swapped."
    ),
    "shifted masks": Bug(
        target_bugs.crop_mask_apart,
        "The image and its mask are cropped at independently drawn positions.",
    ),
    "mispaired masks": Bug(
        target_bugs.mispair_masks, "The list of images is sorted but the list of masks is not."
    ),
    "interpolated masks": Bug(
        target_bugs.interpolate_mask,
        "Masks are resized bilinearly, which invents classes along their borders.",
    ),
    "unscaled boxes": Bug(
        target_bugs.leave_boxes_unscaled,
        "The boxes keep their original coordinates after the image is resized.",
    ),
    "unflipped boxes": Bug(
        target_bugs.leave_boxes_unflipped, "The boxes stay in place when the image is flipped."
    ),
    "mixed box formats": Bug(
        target_bugs.mix_box_formats,
        "Some images have boxes as corner and size while the rest have two corners.",
    ),
}
