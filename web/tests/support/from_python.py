"""Prints, as JSON, what the TypeScript tests take from the real Python."""

import base64
import json
import random

import numpy as np

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer import bridge, parts
from tokenfields.explorer.files.library import read_additions
from tokenfields.explorer.scene import Scene
from tokenfields.formats.link import parse_link, write_link
from tokenfields.formats.settings import SCHEMA, Settings, checked
from tokenfields.formats.source import Source
from tokenfields.page import checkout
from tokenfields.page.config import page_config
from tokenfields.page.story.demos import DEMOS

TEXTS = {
    "vocab": ["toy", "my-model.2/prompts"],
    "text": ["", "once", "a & b=c #d %41 + 100%.", "\ufeffé🙂\n\t</script>\0", "🙂" * 200],
    "reply": ["", " It is 100% & more.\n"],
    "versus": ["", " John", " a&b\n#=%"],
    "model": ["", "an-owner/model_2.5"],
    "revision": ["", "refs/pr/1"],
    "topic": ["", "pruning"],
    "figures": ["", "hull", "map,loss"],
    "controls": ["", "sigma,beta"],
    "edits": ["", "m3:-40.5,1e-3,1.2;a:0,0,2;r7;k1"],
    "data": ["", "eNp_-0"],
}
ODD_VALUES = [
    *(
        "",
        "0",
        "1",
        "-1",
        "+1",
        "2",
        "1.",
        ".5",
        "1.5",
        "1e1",
        "1E-3",
        "1e999",
        "1_0",
        "0x1",
        " 1 ",
        "1 0",
        "١",
    ),
    *(
        "nan",
        "Infinity",
        "true",
        "false",
        "True",
        "uniform",
        "Even",
        "log",
        "constructor",
        "<b>",
        "a,b",
        "a\n",
    ),
    *(
        "0,0",
        "360,-90",
        "361,0",
        "0,91",
        "0,0,0",
        "0,0;1,1",
        "0,0;",
        ";".join(["0,0"] * 9),
        "r1",
        "r1;",
        "m3:1,2",
    ),
    *(0, 1, 0.5, -1, 1e10, True, False, None, [], [1, 2], ["1", "2"], [[1, 2]], [[1, 2, 3]], {}),
]


def random_value(name, draw):
    rule = SCHEMA[name]

    def number(low, high):
        value = draw.uniform(low, high)
        return draw.choice([low, high, value, min(max(round(value, 2), low), high), max(low, value * 1e-9)])

    def place():
        return number(-360, 360), number(-90, 90)

    match rule["kind"]:
        case "number":
            return number(rule["low"], rule["high"])
        case "integer":
            return draw.randint(rule["low"], rule["high"])
        case "choice":
            return draw.choice(list(rule["choices"]))
        case "flag":
            return draw.random() < 0.5
        case "place":
            return place()
        case "places":
            return [place() for _ in range(draw.randint(1, rule["high"]))]
    return draw.choice(TEXTS[name])


def random_link(seed):
    draw = random.Random(seed)
    return write_link({name: random_value(name, draw) for name in SCHEMA if draw.random() < 0.4})


def read(link):
    return {"link": link, "settings": Settings().changed(parse_link(link)).as_dict()}


def verdict(name, value):
    try:
        return {name: checked(name, value)}
    except TokenfieldsError:
        return {}


def packed(**details):
    return Source("", "", np.eye(3), ["a", "b", "c"], **details).pack()


def refusal(**settings):
    answer = bridge.handle(json.dumps({"op": "parts", "settings": settings, "names": ["fields"]}))
    return {"settings": settings, "answer": base64.b64encode(answer).decode()}


released = json.loads((checkout.ROOT / "tests" / "fixtures" / "link-v1.json").read_bytes())
facts = {
    "config": page_config(read_additions([])),
    "partNames": list(parts.PARTS),
    "scenes": {demo.name: parts.precomputed(Scene(Settings().changed(demo.settings))) for demo in DEMOS[:3]},
    "releasedLinks": [read(entry["link"]) for entry in released.values()],
    "randomLinks": [read(random_link(seed)) for seed in range(300)],
    "verdicts": [[name, value, verdict(name, value)] for name in SCHEMA for value in ODD_VALUES],
    "refusals": {
        "edit out of range": refusal(edits="r2;m1:0,91,1"),
        "malformed edit": refusal(edits="r2;m1:0,0,NaN"),
        "absent vocabulary": refusal(vocab="absent"),
        "data cut off": refusal(vocab="own-1", data=packed()[:-9]),
        "data with a bad default": refusal(vocab="own-1", data=packed(defaults={"beta": -1})),
        "absent ranking": refusal(data=packed(rankings={"area": np.arange(3)}), prune=0.5, by="naive"),
    },
}
print(json.dumps(facts))
