"""What a picture shows: a pretrained backbone, our heads on it, and the weighing of their word."""
