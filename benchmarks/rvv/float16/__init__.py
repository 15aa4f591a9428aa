"""What `precision="float16"` does to the results of pretrained models."""
