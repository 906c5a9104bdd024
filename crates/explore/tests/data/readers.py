"""Makes up texts of a format, and prints each with the values that an independent reader finds in it.

Usage: readers.py FORMAT SEED COUNT
"""

import ast
import csv
import io
import json
import pprint
import re
import sys
import tomllib
from collections import Counter
from collections.abc import Callable
from random import Random
from typing import TYPE_CHECKING, Any
from xml.dom import minidom
from xml.etree import ElementTree

if TYPE_CHECKING:
    from ruamel.yaml import YAML

PIECES = [*"ab ,;|\t\n\"'\\#:-=<>&[]{}é中😀", "word", "no", "null", "true", "1", "0.5", "007", ": ", "]]>"]
NAMES = ["id", "name", "item", "group", "note", "size", "état", "x-y"]
NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")


def make_string(random: Random) -> str:
    return "".join(random.choices(PIECES, k=random.randrange(8)))


def make_number(random: Random) -> float:
    fraction = random.random() * 10 ** random.randint(-9, 20)
    return random.choice([random.randint(-99, 99), random.getrandbits(62), round(fraction, 2), -fraction])


def make_value(random: Random, depth: int, null: object = None) -> object:
    size = random.randrange(5)
    match random.randrange(6 if depth else 4):
        case 0:
            return random.choice([null, True, False])
        case 1:
            return make_number(random)
        case 2 | 3:
            return make_string(random)
        case 4:
            return [make_value(random, depth - 1, null) for _ in range(size)]
        case _:
            return make_mapping(random, depth - 1, null)


def make_mapping(random: Random, depth: int, null: object = None) -> dict[str, Any]:
    keys = [random.choice([*NAMES, make_string(random)]) for _ in range(random.randrange(1, 6))]
    return {key: make_value(random, depth, null) for key in keys}


def make_csv(random: Random) -> str:
    def cell(column: int) -> object:
        if column > 0 and random.random() < 0.1:
            return ""
        return make_number(random) if column % 2 == 0 else f"x{make_string(random)}x"

    names = random.sample(NAMES, random.randint(2, 6))
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=random.choice(",;\t|"),
        lineterminator=random.choice(["\n", "\r\n"]),
        quoting=csv.QUOTE_ALL if random.random() < 0.3 else csv.QUOTE_MINIMAL,
    )
    writer.writerow(names)
    writer.writerows([cell(column) for column in range(len(names))] for _ in range(random.randint(2, 60)))
    return text.getvalue()


def read_csv(text: str) -> list[Any]:
    separator = max(",;\t|", key=text.partition("\n")[0].count)
    rows = list(csv.DictReader(io.StringIO(text, newline=""), delimiter=separator))
    numeric = {name for name in rows[0] if all(NUMBER.fullmatch(row[name] or "0") for row in rows)}

    def typed(name: str, cell: str) -> object:
        return None if not cell else float(cell) if name in numeric else cell

    return [[{name: typed(name, cell) for name, cell in row.items()} for row in rows]]


def make_python(random: Random) -> str:
    value = [make_mapping(random, 3), (make_value(random, 1),), {7: (None, "\x00\x1b\u200b\r")}]
    return random.choice([repr(value), ascii(value), pprint.pformat(value, width=20)])


def read_python(text: str) -> list[Any]:
    return [ast.literal_eval(text)]


def make_toml(random: Random) -> str:
    def inline(value: object) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{inline(key)} = {inline(item)}" for key, item in value.items()) + "}"
        if isinstance(value, list):
            return "[" + random.choice([", ", ", # more\n  "]).join(map(inline, value)) + "]"
        if type(value) is int:
            return random.choice([f"{value:+_}", f"{abs(value):#x}", f"{abs(value):#o}", f"{abs(value):#b}"])
        return json.dumps(value, ensure_ascii=False)

    def table(header: str) -> str:
        members = make_mapping(random, 2, null=0).items()
        return header + "".join(f"\n{inline(key)} = {inline(value)}" for key, value in members) + "\n"

    headers = ["", "[t.u]", "[[list]]", "[list.inner]", "[[list]]", "['quoted name'.v]"]
    return "day = 2027-01-02\nraw.text = '''\nb\\n'''\n" + "\n".join(map(table, headers))


def read_toml(text: str) -> list[Any]:
    return [tomllib.loads(text)]


def yaml() -> "YAML":
    from ruamel.yaml import YAML

    library = YAML(typ="safe", pure=True)
    # Dates are no part of YAML 1.2's core schema.
    library.constructor.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
    return library


def make_yaml(random: Random) -> str:
    shared = make_mapping(random, 1)
    documents = [
        {**make_mapping(random, 3), "one": shared, "two": [shared]} for _ in range(random.randint(1, 3))
    ]
    library = yaml()
    library.default_flow_style = random.choice([False, None, True])
    style: Any = random.choice([None, None, '"', "|"])
    library.default_style = style
    text = io.StringIO()
    library.dump_all(documents, text)
    # ruamel leaves such a string unquoted in a flow collection, and then rejects what it wrote.
    return make_yaml(random) if re.search(r"[\[{,:]\s*:", text.getvalue()) else text.getvalue()


def read_yaml(text: str) -> list[Any]:
    return list(yaml().load_all(text))


def make_xml(random: Random) -> str:
    def element(depth: int) -> ElementTree.Element:
        attributes = {name: make_string(random) for name in random.sample(NAMES, random.randrange(3))}
        made = ElementTree.Element(random.choice(NAMES), attributes)
        made.text = random.choice([None, make_string(random)])
        made.tail = random.choice([None, None, "\n  ", make_string(random)])
        made.extend(element(depth - 1) for _ in range(random.randrange(4) if depth else 0))
        return made

    root = ElementTree.Element("root")
    root.extend(element(3) for _ in range(3))
    return ElementTree.tostring(root, encoding="unicode").replace("中", "&#x4e2d;")


def read_xml(text: str) -> list[Any]:
    def children(element: minidom.Element | minidom.Document) -> list[minidom.Element]:
        return [node for node in element.childNodes if isinstance(node, minidom.Element)]

    document = minidom.parseString(text)
    counts = (Counter(child.tagName for child in children(e)) for e in document.getElementsByTagName("*"))
    repeating = {name for count in counts for name in count if count[name] > 1}

    def convert(element: minidom.Element) -> object:
        members: dict[str, Any] = {f"@{name}": value for name, value in element.attributes.items()}
        for child in children(element):
            if child.tagName in repeating:
                members.setdefault(child.tagName, []).append(convert(child))
            else:
                members[child.tagName] = convert(child)
        texts = (node.data for node in element.childNodes if isinstance(node, minidom.Text))
        own = "".join(texts).strip(" \t\r\n")
        return members | ({"#text": own} if own else {}) if members else own or None

    return [{root.tagName: convert(root)} for root in children(document)]


FORMATS: dict[str, tuple[Callable[[Random], str], Callable[[str], list[Any]]]] = {
    "csv": (make_csv, read_csv),
    "python": (make_python, read_python),
    "toml": (make_toml, read_toml),
    "yaml": (make_yaml, read_yaml),
    "xml": (make_xml, read_xml),
}

if __name__ == "__main__":
    make, read = FORMATS[sys.argv[1]]
    seeded = Random(int(sys.argv[2]))
    made_up = [make(seeded) for _ in range(int(sys.argv[3]))]
    json.dump([(text, read(text)) for text in made_up], sys.stdout, default=str)
