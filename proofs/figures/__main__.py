"""Draw the figures of the derivations."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

from proofs.figures import bounds, covariance, gates, shrinkage, space
from proofs.markup import PAGES

INVENTED = {"f-space": space, "bounds": bounds, "shrinkage": shrinkage, "gates": gates}


def main(arguments: Sequence[str] | None = None, folder: Path = PAGES / "figures") -> None:
    """Write each figure to `folder`. That of landmine is left as it is without the data."""
    argparse.ArgumentParser(
        prog="python -m proofs.figures",
        description=__doc__,
        epilog=f"The landmine figure needs $REFERENCE_SHARED/{covariance.FILE}.",
    ).parse_args(arguments)
    folder.mkdir(parents=True, exist_ok=True)
    for name, module in INVENTED.items():
        _save(module.draw(module.compute()), folder / f"{name}.png")
    shared = os.environ.get("REFERENCE_SHARED")
    if shared and (data := Path(shared) / covariance.FILE).is_file():
        _save(covariance.draw(covariance.compute(data)), folder / "landmine.png")
    else:
        print(
            f"landmine.png was not drawn: set REFERENCE_SHARED to the folder that holds "
            f"{covariance.FILE}",
            file=sys.stderr,
        )


def _save(figure: Figure, path: Path) -> None:
    """Write a PNG with a palette, which keeps it small."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", bbox_inches="tight")
    image = Image.open(buffer).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
    print(f"wrote {path}")


if __name__ == "__main__":
    main()
