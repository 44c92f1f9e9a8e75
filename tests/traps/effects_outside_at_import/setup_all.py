import copyreg
import csv
import json
import logging
import mimetypes
import os
from collections.abc import Sized
from pathlib import Path


class Bag:
    pass


Sized.register(Bag)
mimetypes.add_type("text/x-" + str(11), ".bag")
csv.field_size_limit(21)
json.BAG_SIZE = 31
setattr(json, "bag".upper(), 41)
copyreg.dispatch_table[Bag] = lambda bag, size=51: (int, (size,))
os.environ["BAG"] = str(61)
logging.getLogger("bag").setLevel(71)
Path("bag.txt").write_text(str(81))
UNREAD = 91
