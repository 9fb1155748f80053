import argparse
import sys

from ..errors import WeightsUnavailable
from . import fetch_pretrained

parser = argparse.ArgumentParser(
    "python -m pigeonhole.models.pretrained", description="Fetch the weights that training may need."
)
parser.add_argument("folder")
try:
    fetch_pretrained(parser.parse_args().folder)
except (WeightsUnavailable, OSError) as error:
    sys.exit(f"Error: {error}")
