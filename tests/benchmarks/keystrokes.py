"""A keystroke in the letter model's text, against the idle frame interval.

Each is made at the start of a frame, 60 to 270 ms after the last, and timed until its path, strip and views
are drawn. What the model writes next follows the picture, and is not timed.
"""

import numpy as np
from benchmarks.harness import fresh_tab, row
from benchmarks.responding import idle_interval

from tokenfields.formats.settings import MOST_LETTERS

KEYSTROKES = 40
SENTENCE = "the little old woman looked out of her window and saw a wolf. "

# Each is made in the box at the start of a frame, and timed until its picture is drawn. The pauses run from a
# quick typist's to a slow one's, so some keystrokes arrive while the model is writing its continuation.
_DELAYS = """async (texts) => {
  const [box, delays] = [document.querySelector("#typed-text"), []];
  for (const [k, text] of texts.entries()) {
    await new Promise((resolve) => setTimeout(resolve, 60 + 30 * (k % 8)));
    await new Promise(requestAnimationFrame);
    const started = performance.now();
    box.value = text;
    box.dispatchEvent(new InputEvent("input", { bubbles: true }));
    await tokenfields.set({});
    delays.push(performance.now() - started);
  }
  return delays;
}"""


def run():
    with fresh_tab() as tab:
        idle, rows = idle_interval(tab.load()), []
        for vocab in ("letters/4", "letters/wide"):
            for length, place in ((20, "end"), (MOST_LETTERS, "end"), (20, "start"), (MOST_LETTERS, "start")):
                rest = (SENTENCE * 4)[: length - 1]
                keys = [chr(ord("a") + k % 26) for k in range(KEYSTROKES)]
                texts = [rest + key if place == "end" else key + rest for key in keys]
                tab.follow(f"#v=1&vocab={vocab}").set(text=rest)
                delays = tab.page.evaluate(_DELAYS, texts)
                assert "".join(each["token"] for each in tab.report()["positions"]) == texts[-1]
                slow = np.percentile(delays, 90) / idle
                work = f"{vocab}, at the {place} of {length} letters (90th percentile {slow:.1f}×)"
                rows.append(row(work, np.median(delays), idle, "ms", "2×" if place == "end" else None))
        assert not tab.problems
    return rows
