"""Views: other forms of an image, in which every family of faults works unchanged.

A family is written for a top-down picture of plain samples. The repair of a fault in a view is to
present the image in that view, undo the fault, and store the result again (`transforms.InView`).

Each module here has a function `find_views(image)`, which gives the `transforms.View`s that are
worth trying for one (height, width, channels) image. The registry finds it by that name.

Only images that look damaged are searched. Where a view hides damage from the detector, its module
also has `find_evident_views(images)`. That must be quick, since it is given every image of a scan.
"""
