"""Random control changes and keystrokes, in bursts. Fails on an error or a stale picture.

The picture and the report must equal those of a fresh page on the same link. JavaScript's heap is measured
after garbage collection.
"""

import random

import numpy as np
from benchmarks.harness import fresh_tab, row
from support.page import Explorable

CHANGES = 5000
VOCABULARIES = ("toy", "letters/4", "letters/wide")

# Moves real controls. Within a burst the next change comes at once, or a few milliseconds later.
_BURST = """async (changes) => {
  const types = tokenfields.settings().vocab.startsWith("letters/");
  // Only the controls that the subject offers are moved. Few vocabularies have real states.
  const inputs = [...document.querySelectorAll(".panel [data-setting]:not([type=number])")]
    .filter((input) => !input.closest("[data-needs][hidden]"))
    .filter((input) => document.documentElement.hasAttribute("data-real") || !input.closest(".real-only"));
  const box = document.querySelector("#typed-text");
  for (const [which, share, pause] of changes) {
    // A draw past the last control is a keystroke, where there is a text, or a move of the probe.
    const input = inputs[Math.floor(which * (types ? 1.5 : 1.1) * inputs.length)];
    if (!input && types && which < 0.93) {
      const [text, at] = [box.value.slice(-150), Math.floor(share * 170)];
      box.value = text.slice(0, at) + "the Café, "[at % 10] + text.slice(at + (share < 0.1));
      box.dispatchEvent(new InputEvent("input", { bubbles: true }));
    } else if (!input)
      tokenfields.set({ probe: [360 * share - 180, ((1e4 * which) % 170) - 85], view: [300 * share, 10] });
    else if (input.type === "range") input.value = +input.min + share * (input.max - input.min);
    else if (input.options) input.selectedIndex = Math.floor(share * input.options.length);
    else input.checked = input.type === "radio" || share < 0.5;
    input?.dispatchEvent(new Event(input.type === "range" ? "input" : "change"));
    if (pause) await new Promise((resolve) => setTimeout(resolve, pause));
  }
  await tokenfields.set({});
}"""


def run():
    return [each for vocab in VOCABULARIES for each in soak(vocab)]


def soak(vocab):
    draw, done, python, script = random.Random(0), 0, [], []
    with fresh_tab() as tab:
        tools = tab.load().page.context.new_cdp_session(tab.page)
        for checkpoint in (CHANGES // 2, CHANGES):
            tab.follow(f"#v=1&vocab={vocab}")
            while done < checkpoint:
                size = min(draw.choice((1, 3, 10, 40)), checkpoint - done)
                burst = [(draw.random(), draw.random(), draw.choice((0, 0, 4, 16))) for _ in range(size)]
                tab.page.evaluate(_BURST, burst)
                done += size
            assert not tab.settle().alert(), tab.alert()
            assert not tab.problems, tab.problems
            assert ("text=" in tab.link()) == vocab.startswith("letters/"), "the keystrokes did not arrive"

            link = tab.link()
            fresh = Explorable(tab.page.context, tab.address).load(link[link.index("#") :])
            assert fresh.report() == tab.report(), link
            for view in ("globe",) if vocab == "letters/wide" else ("globe", "map"):  # a slice has no map
                assert np.array_equal(fresh.picture(view), tab.picture(view)), link
            fresh.page.close()

            # Both are measured on the default scene, so that only what has leaked can differ.
            tab.follow("#v=1")
            tools.send("HeapProfiler.collectGarbage")
            python.append(tab.page.evaluate("tokenfields.memory()") / 1e6)
            script.append(tools.send("Runtime.getHeapUsage")["usedSize"] / 1e6)
    return [
        row(f"{vocab}: Python's heap at 5,000 changes, against 2,500", python[1], python[0], "MB", "level"),
        row(f"{vocab}: JavaScript's heap, likewise", script[1], script[0], "MB", "level"),
    ]
