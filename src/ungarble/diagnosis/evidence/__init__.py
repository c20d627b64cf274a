"""What can be measured of an image and its repair, and the decision that follows from it."""
