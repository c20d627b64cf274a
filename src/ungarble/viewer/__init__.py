"""A local page on which a person corrects a reading or a repair by eye.

The page holds only the values of its controls. For each change the server turns those into a
transform, runs it, and answers with the picture and with the command that gives the same picture.
"""
