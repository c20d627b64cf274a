"""One module or folder for each family of faults. `registry` finds them."""
