"""What a picture shows: a pretrained backbone, our heads on it, and the pooling of their output."""
