"""Makes the models that ungarble bundles. `python -m training` runs every stage."""
