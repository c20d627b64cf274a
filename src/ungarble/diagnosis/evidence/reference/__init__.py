"""The one comparison: a group against clean images, for faults that leave a picture a picture."""
