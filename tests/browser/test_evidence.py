"""Every step, phrase and control: its evidence is in sight, and says what the words say."""

import re

import numpy as np
import pytest
from support.page import column, number

from tokenfields.page.story import tour
from tokenfields.page.story.phrases import PHRASES
from tokenfields.page.story.topics import TOPICS

SCREENS = {"tab": (1366, 768), "phone": (390, 720)}

# Whether all of an element is on the screen and inside whatever clips it, with nothing laid over it.
IN_SIGHT = """(node) => {
  const box = [...node.getClientRects()].at(-1);
  if (!box?.width || box.left < 0 || box.top < 0 || box.right > innerWidth || box.bottom > innerHeight + 0.5)
    return false;
  if (node.matches("dd") && node.scrollWidth > node.clientWidth + 1) return false;
  if (!node.checkVisibility({ opacityProperty: true })) return false;
  return [0.25, 0.75].every((share) =>
    node.contains(document.elementFromPoint(box.left + box.width / 2, box.top + share * box.height)));
}"""


class Sight:
    """What a reader can see, and nothing else. Asking for anything out of sight fails."""

    def __init__(self, tab, node, evidence):
        self.tab, self.page, self.evidence = tab.settle(), tab.page, evidence
        words = node.locator("xpath=ancestor-or-self::*[self::p or self::td or @data-step][1]")
        self.words = " ".join(words.all_inner_texts())
        assert self.shown("figure", "data-name") == set(evidence["figures"])
        for name in evidence["figures"]:
            canvas = self.see(f".stage [data-name={name}] .canvas")
            assert min(canvas.bounding_box()[side] for side in ("width", "height")) >= 150
            assert canvas.evaluate(
                """(host) => [...host.children].some((each) =>
                  each.getContext("2d").getImageData(0, 0, each.width, each.height).data.some(Boolean))"""
            ), name
        for name in self.shown("[data-readout]", "data-readout"):
            assert self.text(name) not in ("", "…")
        for key in self.shown("[data-key]", "data-key"):
            self.see(f"[data-key={key}]")

    def shown(self, selector, attribute):
        return {
            node.get_attribute(attribute) for node in self.page.locator(f".stage {selector}:visible").all()
        }

    def see(self, selector):
        node = self.page.locator(selector)
        assert node.evaluate(IN_SIGHT), f"{selector} is out of sight"
        return node

    def shows_only_its_evidence(self):
        """The hull brings its own marks, and a shading its own key."""
        hull = ("corner", "enclosure", "unreachable", "pruned", "surfaced") * (
            "hull" in self.evidence["figures"]
        )
        assert self.shown("[data-key]", "data-key") <= {*self.evidence["marks"], *hull, "shading"}
        assert self.shown("[data-readout]", "data-readout") == set(self.evidence["readouts"])
        return not self.page.locator(":is(.picker, .corner) button:visible").count()

    def text(self, name):
        return self.see(f".strip [data-out={name}]").text_content()

    def numbers(self, name):
        """Those of a readout, less any in its tokens' names."""
        text = self.see(f".strip [data-out={name}]").evaluate(
            "(node) => [...node.childNodes].map((child) => child.data ?? '').join(' ')"
        )
        return [number(found) for found in re.findall(r"−?\d[\d,]*(?:\.\d+)?(?:×10[⁻⁰¹²³⁴-⁹]+)?", text)]

    def __getitem__(self, name):
        return self.numbers(name)[0]

    def token(self, name):
        return int(
            self.see(f".strip [data-out={name}]").locator("[data-token]").first.get_attribute("data-token")
        )

    def quotes(self, name):
        """Whether the words beside the claim give this readout's very text."""
        return re.search(rf"(?<![\d.]){re.escape(self.text(name))}(?!\d)", self.words)


@pytest.fixture(params=SCREENS)
def screen(request):
    tab = request.getfixturevalue(request.param)
    tab.page.set_viewport_size(dict(zip(("width", "height"), SCREENS[request.param], strict=True)))
    return tab, lambda node, evidence: Sight(tab, node, evidence)


def nearly(value, expected, within):
    return abs(value - expected) <= within


def spread(seen, name):
    low, high = seen.numbers(name)
    return high / low


def named(seen, text):
    """The report's tokens for the letters that a text names."""
    tokens = {token["label"]: token for token in seen.tab.report()["tokens"]}
    names = re.findall("“(.)”|the (space|full stop)", text)
    return [tokens[letter or {"space": " ", "full stop": "."}[words]] for letter, words in names]


def contrasts_area_with_wins(seen):
    idle, busy = named(seen, seen.words)[:2]
    shares = [token[key] for token in (idle, busy) for key in ("area", "wins")]
    quoted = [number(found) / 100 for found in re.findall(r"[\d.]+%", seen.words)[:4]]
    return np.allclose(quoted, shares, atol=6e-4) and shares[0] > 2 * shares[1] and shares[3] > 2 * shares[2]


def names_buried_letters(seen):
    letters = named(seen, seen.words)
    return len(letters) >= 3 and not any(token["reachable"] for token in letters)


# Each takes what is seen now, and what was seen at the phrases before it.
PHRASES_SAY = {
    "toy": lambda s, _: says_sphere(s),
    "select": lambda s, _: [len(s.numbers(name)) for name in ("selected-row", "selected-point")] == [4, 3],
    "small_shift": lambda s, _: s["gauge-change"] == 0 and spread(s, "norms") > 2 * spread(s, "scales"),
    "large_shift": lambda s, was: (
        s["gauge-change"] == 0
        and s.numbers("scales") == was["small_shift"]["scales"]
        and s["norms"] > was["small_shift"]["norms"][1]
    ),
    "cone": lambda s, _: s["norms"] > 2 and s["reachable"] > 10,
    "cone_fixed": lambda s, was: s.numbers("reachable") == was["cone"]["reachable"],
    "rounded": lambda s, _: 0 < s["rounding-changed"] < 25,
    "rounded_shifted": lambda s, was: (
        s["rounding-changed"] > 2 * was["rounded"]["rounding-changed"][0]
        and s["rounding-lost"] > 2 * was["rounded"]["rounding-lost"][0]
    ),
    "equal": lambda s, was: s["reachable"] == 64 and 1 > s["scales"] > was["small_shift"]["scales"][0],
    "lengthen": lambda s, _: s["selected"] > 1.2 and s["selected-area"] > 5,
    "astray": lambda s, _: s.see("[data-key=tether]"),
    "plane_meets": lambda s, _: (
        s.see("[data-key=plane]") and s.tab.report()["tokens"][s.token("winner")]["reachable"]
    ),
    "inside": lambda s, _: s.text("selected-area") == "none",
    **dict.fromkeys(
        ("narrow", "mild", "wide"), lambda s, _: re.search(rf"\b{s['reachable']:.0f}\b", s.words)
    ),
    "one": lambda s, _: (s["reachable"], s["largest"]) == (1, 100),
    "line": lambda s, _: (s["reachable"], s["largest"]) == (2, 50),
    "plane": lambda s, _: s["reachable"] == 3 and 100 / 3 < s["largest"] < 50,
    "bias": lambda s, _: s["selected-area"] > 10,
    "hot": lambda s, _: all(nearly(mass, 100 / 64, 0.1) for mass in s.numbers("masses")),
    "cold": lambda s, _: nearly(s["largest-mass"], s["largest"], 0.15),
    "entropy": lambda s, _: s["entropy"] > s["mean-entropy"] > 0,
    "sampled": lambda s, _: s.text("selected-area") == "none" and s["selected-mass"] > 0.1,
    "upset": lambda s, _: len({s.token(name) for name in ("winner", "runner-up", "flip")}) == 3,
    "ring": lambda s, _: s.see("[data-key=cone]") and 10 < s["cone-flipped"] < 90,
    "band": lambda s, _: nearly(s["brittle"], 100 * 2 * np.radians(3) * s["border"] / (4 * np.pi), 6),
    "crowd": lambda s, was: s["brittle"] > 2 * was["band"]["brittle"][0] and s["reachable"] == 400,
    "cull": lambda s, _: s["pruned"] > 20 and s["changed"] == 0,
    "surface": lambda s, _: not s.tab.report()["tokens"][s.token("surfaced")]["reachable"],
    "by_area": lambda s, _: s.quotes("changed") and s["changed"] < 1,
    "by_naive": lambda s, _: s.quotes("changed") and nearly(s["changed"], 50, 15),
    "map": lambda s, _: s.see("[data-key=centre]"),
    "real_states": lambda s, _: contrasts_area_with_wins(s),
    "real_by_area": lambda s, _: s.quotes("changed") and s["changed"] > 10,
    "calibrated": lambda s, was: s.quotes("changed") and 2 * s["changed"] < was["real_by_area"]["changed"][0],
    "small_sample": lambda s, _: s["winless"] > 48,
    "buried_letters": lambda s, _: s.quotes("unreachable") and names_buried_letters(s),
    "wide_head": lambda s, _: s.tab.report()["continuation"].startswith(
        s.text("writes").replace("␣", " ")[:-1]
    ),
}


def test_every_phrase_of_the_essay(screen):
    tab, look = screen
    phrases = tab.press("Essay").page.locator("#essay a.try").all()
    assert [phrase.get_attribute("data-claim") for phrase in phrases] == list(PHRASES) == list(PHRASES_SAY)
    was = {}
    for name, phrase in zip(PHRASES, phrases, strict=True):
        phrase.evaluate("(link) => link.scrollIntoView()")
        place = phrase.bounding_box()
        phrase.click()
        seen = look(phrase, PHRASES[name].evidence)
        assert phrase.bounding_box() == pytest.approx(place, abs=0.6), name
        assert phrase.evaluate(IN_SIGHT), name
        assert phrase.get_attribute("aria-current") == "true", name
        assert seen.shows_only_its_evidence()
        assert PHRASES_SAY[name](seen, was), (name, [seen.text(each) for each in seen.evidence["readouts"]])
        was[name] = {each: seen.numbers(each) for each in seen.evidence["readouts"]}
    assert not tab.alert()


def tried(seen, readout):
    """A readout after each of the underlined buttons in the step's words."""
    values = []
    for button in seen.page.locator("#tour .try:visible").all():
        assert button.evaluate(IN_SIGHT)
        button.click()
        seen.tab.settle()
        values.append((button.text_content(), seen[readout]))
    return values


def slid(seen, readout):
    """A readout at each end of the step's slider."""
    values = []
    for key in ("Home", "End"):
        seen.see("#tour [type=range]:visible").press(key)
        seen.tab.settle()
        values.append(seen.numbers(readout)[-1])
    return values


def says_sphere(s):
    state = np.array(s.numbers("hidden-state"))
    return len(state) == 4 and nearly(state.sum(), 0, 0.002) and nearly(state @ state, 4, 0.005)


def says_scale(s):
    areas = [area for _, area in tried(s, "selected-area")]
    return all(number(text) == scale for text, scale in tried(s, "selected")) and areas == sorted(set(areas))


def says_gauge(s):
    scales, (near, far) = s.numbers("scales"), slid(s, "norms")
    return far > 3 * near and s.numbers("scales") == scales and s["gauge-change"] == 0


def says_pruning(s):
    report = s.tab.report()
    hatched = 100 * column(report, "area")[column(report, "pruned")].sum()
    (_, area), (_, naive) = tried(s, "changed")
    return nearly(area, hatched, 0.05) and naive > 3 * area


def says_caveat(s):
    def hatched():
        report = s.tab.report()
        return column(report, "area")[column(report, "pruned")].sum()

    by_area, ((_, area), (_, mass)) = hatched(), tried(s, "changed")
    return area > 30 > 1 > mass and hatched() > by_area


def retyped(seen, readout):
    """Whether typing in the step's own box changes the readout."""
    before = seen.text(readout)
    seen.see("#tour textarea:visible").fill("the king said")
    seen.tab.settle()
    return seen.text(readout) != before


def says_real(s):
    (_, area), (_, wins) = tried(s, "changed")
    return (
        contrasts_area_with_wins(s) and area > 2 * wins and f"{area}% of" in s.words and s.quotes("changed")
    )


def says_model(s):
    winners = set()
    for prompt in s.page.locator("#tour .prompt").all():
        assert prompt.evaluate(IN_SIGHT)
        prompt.click()
        s.tab.settle()
        winners.add(s.text("winner"))
    return len(winners) == 3


STEPS_SAY = {
    "sphere": says_sphere,
    "fields": lambda s: column(s.tab.report(), "reachable").all(),
    "scale": says_scale,
    "unreachable": lambda s: s.text("selected-area") == "none" and np.diff(slid(s, "unreachable")) > 40,
    "beta": lambda s: np.allclose(slid(s, "winner"), [100 / 64, 100], atol=0.5),
    "gauge": says_gauge,
    "pruning": says_pruning,
    "brittleness": lambda s: s.quotes("brittle") and np.diff(slid(s, "brittle")) > 90,
    "typing": lambda s: s["guessed"] > 0.6 * s.numbers("guessed")[1] and retyped(s, "guessed"),
    "real": says_real,
    "model": says_model,
    "recap": lambda s: s.page.locator("#tour li:visible").count() == 5,
}


def test_every_step_of_the_tour(screen):
    tab, look = screen
    assert list(STEPS_SAY) == tour.ROUTE
    tab.follow(tour.links["sphere"])
    places = []
    for name, says in STEPS_SAY.items():
        card = tab.settle().page.locator(f"#tour [data-claim={name}]")
        seen = look(card, tour.STEPS[name].evidence)
        assert seen.shows_only_its_evidence()
        assert card.evaluate(IN_SIGHT), name
        assert says(seen), name
        places.append(card.locator(".next").bounding_box())
        card.locator(".next").click()
    assert places == [places[0]] * len(places)
    assert not tab.alert()


def test_the_steps_that_only_a_link_leads_to(screen):
    tab, look = screen
    assert set(tour.STEPS) - set(tour.ROUTE) == {"caveat", "width"}
    card = tab.follow("#v=1&step=9").page.locator("#tour [data-claim=caveat]")
    assert says_caveat(look(card, tour.STEPS["caveat"].evidence))
    card.locator(".next").click()
    assert tab.settle().settings()["vocab"] == "letters/4"
    card = tab.follow("#v=1&step=13").page.locator("#tour [data-claim=width]")
    assert retyped(look(card, tour.STEPS["width"].evidence), "writes")


# The readout that must answer to each control, and the settings under which it does.
ANSWERS = {
    "n": ("reachable", {}),
    "sigma": ("reachable", {}),
    "bias": ("reachable", {}),
    "layout": ("reachable", {}),
    "seed": ("largest", {}),
    "probe": ("winner", {}),
    "beta": ("winner", {}),
    "shade": (None, {}),
    "shift": ("norms", {}),
    "shiftdir": ("norms", {"shift": 1}),
    "round": (None, {}),
    "dots": (None, {}),
    "prune": ("changed", {}),
    "by": ("changed", {"prune": 0.5}),
    "cull": ("pruned", {}),
    "states": (None, {}),
    "calib": (None, {"states": "clusters"}),
    "kappa": ("changed", {"states": "clusters", "prune": 0.8}),
    "centres": ("changed", {"states": "clusters", "prune": 0.8}),
    "eps": ("brittle", {}),
    "band": (None, {}),
    "scale": ("selected-area", {"token": 63}),
    "head": ("guessed", {"vocab": "letters/4"}),
    "text": ("guessed", {"vocab": "letters/4"}),
    "write": (None, {"vocab": "letters/4"}),
    "snapshot": ("trained", {"vocab": "letters/4"}),
}


def use(control):
    kind = control.evaluate("(node) => node.type")
    if kind == "range":
        box = control.bounding_box()
        control.click(position={"x": 0.8 * box["width"], "y": box["height"] / 2})
    elif kind == "number":
        control.fill("-40" if control.get_attribute("step") == "any" else "7")
        control.press("Enter")
    elif kind == "textarea":
        control.fill("the king said")
    elif kind == "select-one":
        control.focus()
        control.select_option(index=2)
    else:
        control.check()


def test_every_control(screen):
    tab, look = screen
    named = {node.get_attribute("data-control") for node in tab.page.locator(".column [data-control]").all()}
    assert named - {"search", "demo", "tint", "against", "chat"} == set(ANSWERS)
    topics = {topic["name"]: topic["evidence"] for listed in TOPICS.values() for topic in listed}
    for name, (readout, needed) in ANSWERS.items():
        tab.page.evaluate("tokenfields.reset()")
        tab.set(step=-1, **needed)
        holder = tab.reach(f".column [data-control={name}]")
        tab.page.locator(".contents [aria-expanded=true]:visible").click()
        control = holder.locator(":is(select, textarea, input:not(:checked))").first.element_handle()
        control.evaluate("(node) => node.scrollIntoView()")
        before = readout and tab.page.text_content(f".strip [data-out={readout}]"), tab.settings()
        place = control.bounding_box()
        use(control)
        evidence = topics[tab.settle().page.get_attribute(".panel:visible", "data-topic")]
        seen = look(holder, evidence | ({"figures": ["globe"]} if name == "head" else {}))
        assert control.bounding_box() == pytest.approx(place, abs=0.6), name
        assert tab.settings() != before[1], name
        assert not readout or seen.text(readout) != before[0], name


def test_the_first_screen_is_calm(screen):
    tab, look = screen
    seen = look(tab.page.locator(".welcome"), TOPICS["controls"][0]["evidence"])
    assert len(seen.shown("[data-key]", "data-key")) == 3
    assert not tab.page.locator("[data-action^=export]:visible").count()
    assert not re.search(
        "gauge-fixed|naive|cone", tab.page.inner_text(".stage") + tab.page.inner_text(".panel:visible")
    )


@pytest.mark.parametrize("size", [(360, 640), (390, 720), (844, 390), (900, 700), (1366, 768)])
def test_every_section_is_in_reach_from_anywhere(tab, size):
    tab.page.set_viewport_size({"width": size[0], "height": size[1]})
    sections = {
        "Type": "#type",
        "Essay": "#essay",
        "Explain": "#explain",
        "Real models": "#models",
        "Tour": "#tour",
        "Controls": "#controls",
    }
    for name, section in sections.items():
        tab.page.evaluate("scrollTo(0, 1e6)")
        button = tab.settle().page.locator(".masthead").get_by_role("button", name=name, exact=True)
        assert button.evaluate(IN_SIGHT)
        button.click()
        assert [each for each in sections.values() if tab.settle().page.is_visible(each)] == [section]
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= size[0]
    for button in tab.follow("#v=1&step=-1").page.locator("#controls .contents button").all():
        button.click()
        assert tab.settle().page.locator(".panel:visible").get_attribute("id") == button.get_attribute(
            "aria-controls"
        )


def test_selecting_a_token_moves_no_slider(tab):
    def places():
        return [
            slider.bounding_box()
            for slider in tab.page.locator("#controls [data-setting][type=range]:visible").all()
        ]

    tab.press("Gauge")
    before = places()
    tab.page.mouse.click(*tab.disc("globe")[0])
    assert tab.settle().settings()["token"] >= 0
    assert places() == before
    tab.set(n=3, prune=0.5, by="naive", shift=2, eps=40)
    assert places() == before


def test_a_phone_can_show_any_figure(phone):
    for name, figure in [
        ("Areas", "chart"),
        ("Lengths", "lengths"),
        ("Hull", "hull"),
        ("Loss", "loss"),
        ("Map", "map"),
    ]:
        before = phone.page.locator(".figures").bounding_box()
        assert phone.press(name).page.locator(f".stage [data-name={figure}] .canvas").evaluate(IN_SIGHT)
        assert phone.page.locator(".figures").bounding_box() == before
