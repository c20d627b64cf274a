"""Record each set of features that has changed as a new version, and list the models to refit."""

import argparse

from training import records
from training.features import update_reference
from training.features.probes import PROBES, Unavailable


def main() -> None:
    argparse.ArgumentParser(prog="python -m training.features", description=__doc__).parse_args()
    for name in PROBES:
        try:
            print(f"{name}: version {update_reference(name)}")
        except Unavailable as error:
            print(f"{name}: not checked, since {error}")
    for model in records.FEATURES:
        if outdated := records.find_outdated(model):
            print(f"Refit {model}: it was not fitted on the current {' and '.join(outdated)}.")


if __name__ == "__main__":
    main()
