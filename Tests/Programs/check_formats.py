"""Parses report files with Python's own readers, and fails on any that is not well formed."""

import csv
import json
import re
import sys
from xml.etree import ElementTree

for path in sys.argv[1:]:
    print(path, file=sys.stderr)
    with open(path, encoding="utf-8", newline="") as file:
        if path.endswith(".json"):
            assert {"schema", "view", "unit", "total", "quality", "rows"} <= json.load(file).keys()
        elif path.endswith(".csv"):
            assert len({len(row) for row in csv.reader(file, strict=True)}) == 1
        elif path.endswith(".md"):
            tables = [block.splitlines() for block in file.read().split("\n\n") if block.startswith("|")]
            assert tables and all(len({len(re.findall(r"(?<!\\)\|", row)) for row in rows}) == 1 for rows in tables)
        elif path.endswith(".folded"):
            assert all(re.fullmatch(r".+ \d+\n", line) for line in file)
        else:
            assert not [tag for tag in ElementTree.parse(file).iter() if "href" in str(tag.attrib.keys())]
