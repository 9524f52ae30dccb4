"""Turning the globe and moving controls, against the idle frame interval.

A change is made at the start of a frame and timed until its views are drawn, so about one frame is the floor.
With 2,000 fields a frame's work nearly fills the interval, so that row reads one frame or two. Soft shading
is drawn coarsely at first, or from a texture while the globe turns, and exactly once the hand pauses.

A cold drag starts in a new browser the moment that Python is ready, and makes each change as soon as the last
is drawn. Its first change takes 9 frames and the next few take 2 to 4, while the browser compiles what they
use. After that the main thread sets the pace, in about equal parts with our drawing code and with the
browser's layout and software rasterising.
"""

import time
from collections import defaultdict
from itertools import product
from urllib.parse import urlencode

import numpy as np
from benchmarks.harness import fresh_tab, row

FRAMES = 150
CHANGES = 60
COLD_ROUNDS = 3
SHADINGS = ("argmax", "blend", "entropy", "token")

# Intervals between frames. With a centre, the held pointer goes round it, one step in every frame.
_INTERVALS = """async ([count, centre]) => {
  const [globe, times] = [document.querySelector("[data-view=globe]"), []];
  for (let k = 0; k <= count; k++) {
    times.push(await new Promise(requestAnimationFrame));
    if (!centre) continue;
    const [clientX, clientY] = [centre[0] + 130 * Math.cos(k / 15), centre[1] + 130 * Math.sin(k / 15)];
    globe.dispatchEvent(new PointerEvent("pointermove", { pointerId: 1, clientX, clientY }));
  }
  return times.slice(1).map((time, k) => time - times[k]);
}"""

# Input arrives at the start of a frame, so each change is made there, and timed until its views are drawn.
_DELAYS = """async ([name, values]) => {
  const delays = [];
  for (const value of values) {
    await new Promise(requestAnimationFrame);
    const started = performance.now();
    await tokenfields.set({ [name]: value });
    delays.push(performance.now() - started);
  }
  return delays;
}"""

# A cold drag starts the moment that Python is ready, and makes each change as soon as the last is drawn.
_COLD_DELAYS = """async ([name, values]) => {
  await new Promise((resolve) => new PerformanceObserver(() => {
    if (performance.getEntriesByName("engine-ready").length) resolve();
  }).observe({ type: "mark", buffered: true }));
  const delays = [];
  for (const value of values) {
    const started = performance.now();
    await tokenfields.set({ [name]: value });
    delays.push(performance.now() - started);
  }
  return delays;
}"""


def idle_interval(tab) -> float:
    return np.median(tab.page.evaluate(_INTERVALS, [FRAMES, None]))


def cold_drag(name: str, values: list[float], others: dict[str, str]) -> list[float]:
    with fresh_tab() as tab:
        time.sleep(1)  # the browser's own start-up
        tab.page.goto(f"{tab.address}#{urlencode({'v': 1} | others)}", wait_until="commit")
        delays = tab.page.evaluate(_COLD_DELAYS, [name, values])
        assert tab.settings().items() >= (others | {name: values[-1]}).items()
        assert not tab.problems
        return delays


def cold_rows(changes: list[tuple[str, str, np.ndarray]], idle: float) -> list[dict]:
    """A case's drags lie minutes apart, so that a slow spell of the machine falls on all cases alike."""
    drags = defaultdict(list)
    for _, (title, name, values), shade in product(range(COLD_ROUNDS), changes, SHADINGS):
        drags[f"{title}, {shade}"].append(cold_drag(name, values.tolist(), {"shade": shade}))
    rows = []
    for case, delays in drags.items():
        mean, slowest = np.mean(delays) / idle, np.median(delays, axis=1).max() / idle
        work = f"A cold drag of {case} (mean {mean:.2f}×, slowest drag {slowest:.2f}×)"
        rows.append(row(work, np.median(delays), idle, "ms", "2×"))
    firsts = [drag[0] for delays in drags.values() for drag in delays]
    return [*rows, row("The first change of a cold drag", np.median(firsts), idle, "ms", None)]


def turning(tab, **values):
    centre, radius = tab.follow("#v=1").set(**values).disc("globe")
    before = tab.settings()["view"]
    tab.page.mouse.move(*(centre + np.array([0.62 * radius, 0.3 * radius])))
    tab.page.mouse.down()
    intervals = tab.page.evaluate(_INTERVALS, [FRAMES, centre.tolist()])
    tab.page.mouse.up()
    assert tab.settings()["view"] != before, "the drag did not turn the globe"
    return np.percentile(intervals, 95)


def run():
    shares = (np.arange(CHANGES) + 1) / CHANGES
    changes = [
        ("σ", "sigma", 0.5 * shares, {}),
        ("β", "beta", 1 + 40 * shares, {}),
        ("β, softmax blend", "beta", 1 + 40 * shares, {"shade": "blend"}),
        ("gauge", "shift", 3 * shares, {}),
        ("pruning", "prune", 0.9 * shares, {}),
        ("probe", "probe", np.outer(shares, [90, 45]), {}),
    ]
    with fresh_tab() as tab:
        idle = idle_interval(tab.load())
        rows = [
            row(
                f"Turning, {n:,} tokens, {shade}, 95th percentile",
                turning(tab, n=n, sigma=sigma, shade=shade),
                idle,
                "ms",
                "2×",
            )
            # At σ = 0 every token has a field to draw.
            for n, sigma in ((64, 0.15), (2000, 0))
            for shade in SHADINGS
        ]
        for title, name, values, others in changes:
            delays = tab.follow("#v=1").set(**others).page.evaluate(_DELAYS, [name, values.tolist()])
            rows.append(row(f"A change of {title}", np.median(delays), idle, "ms", "3×"))
    sliders = [
        (title, name, values) for title, name, values, others in changes if name != "probe" and not others
    ]
    return rows + cold_rows(sliders, idle)
