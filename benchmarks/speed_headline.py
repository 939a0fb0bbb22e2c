"""The few ratios that matter most, without the rest of the peers' table."""

from functools import partial

import speed_bulk
from measuring import print_ratios
from speed_peers import examples, whole_process


def main() -> None:
    sections = [*speed_bulk.CLOSED_FORMS, whole_process, partial(examples, ("Latte",))]
    print_ratios("Against peers, in brief", sections)
