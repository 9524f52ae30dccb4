/** What the stage shows. It follows from the settings alone, so a link holds it too. */

import type { Config, Evidence, FigureName, MarkName, Offer, Settings, Topic } from "../declarations";
import { differing, type Name } from "./schema";

export interface Staging extends Evidence {
  /** The panels of the section, and the name of the one that is open or of the essay's phrase. */
  topics: Topic[];
  topic: string;
}

const MOST_READOUTS = 3;

/** These are there only if the settings make them, so the reader's own figure always shows them. */
const MADE: MarkName[] = ["band", "naive", "former", "pruned", "surfaced", "enclosure", "prompt"];

/** These are always there to be drawn. They are shown once one of their settings has been changed. */
const ASKED_FOR: Partial<Record<MarkName, Name[]>> = { cone: ["eps", "band"], states: ["states"] };

/** These would only ever read 0 while the rows are not rounded. */
const OF_ROUNDING = ["rounding-changed", "rounding-lost"];

const readable = (offer: Offer, { round }: Settings, readouts: string[]): string[] =>
  readouts.filter(
    (name) => offer.readings.includes(name) && (round !== "off" || !OF_ROUNDING.includes(name)),
  );

/** Whether the figure is a step of the tour or a phrase of the essay, and so not the reader's own. */
export const isGuided = ({ step, section, topic }: Settings): boolean =>
  step > 0 || (section === "essay" && topic !== "");

/** A section that is for another kind of subject gives way to the controls. */
export function sectionOf({ step, section }: Settings, offer: Offer): Settings["section"] | "tour" {
  if (step > 0) return "tour";
  return section === "essay" || section === "models" || section === offer.section ? section : "controls";
}

/** `usual` has the settings that the subject opens with. */
export function staging(config: Config, offer: Offer, settings: Settings, usual: Settings): Staging {
  const isChanged = (names: Name[] = []) => differing(settings, usual, names).length > 0;
  const section = sectionOf(settings, offer);
  const listed = section === "tour" ? [] : (config.topics[section] ?? []);
  const topics = listed.filter(({ controls }) => offer.controls.includes(controls[0]));
  const open =
    topics.find(({ name }) => name === settings.topic) ??
    topics.findLast(({ opens }) => isChanged(opens)) ??
    topics.at(0);
  const isEmbedded = settings.embed !== "off";
  const phrase = section === "essay" && Object.hasOwn(config.phrases, settings.topic);
  const claim = isEmbedded
    ? undefined
    : phrase
      ? config.phrases[settings.topic]
      : config.steps[settings.step - 1];
  const evidence =
    claim ?? (isEmbedded ? embedded(config, offer, settings) : (open?.evidence ?? config.plain));
  const asked = (Object.keys(ASKED_FOR) as MarkName[]).filter((mark) => isChanged(ASKED_FOR[mark]));
  const isOwnSection = !isEmbedded && section === offer.section && section !== "controls";
  const marks = claim
    ? claim.marks
    : [...new Set([...evidence.marks, ...MADE, ...(isOwnSection ? [] : asked)])];
  // A panel that only a setting has opened leaves the globe and the map, which the link's author framed.
  const isNamed = claim || !open || open.name === settings.topic;
  const figures = isNamed ? evidence.figures : topics[0].evidence.figures;
  const hidden: MarkName[] = settings.bare ? ["probe", "flip", "cone", "plane", "centre"] : [];
  return {
    ...evidence,
    topics,
    topic: phrase ? settings.topic : (open?.name ?? ""),
    figures: isEmbedded ? evidence.figures : figuresOf(offer, settings.figures.split(","), figures),
    marks: marks.filter((mark) => offer.marks.includes(mark) && !hidden.includes(mark)),
    readouts: readable(offer, settings, evidence.readouts).slice(0, MOST_READOUTS),
  };
}

/** The first of these lists that has a figure on offer, or else the subject's first. */
function figuresOf(offer: Offer, ...lists: string[][]): FigureName[] {
  const offered = lists.map((names) => offer.figures.filter((name) => names.includes(name)));
  return offered.find(({ length }) => length) ?? offer.figures.slice(0, 1);
}

/** One view, with the marks and the first readouts of each control, so that all of them are seen to act. */
function embedded(config: Config, offer: Offer, settings: Settings): Evidence {
  const { embed, controls, shift } = settings;
  const names = controls.split(",").filter((name) => offer.controls.includes(name));
  const topics = Object.values(config.topics).flat();
  const home = config.topics[offer.section]?.[0].evidence ?? config.plain;
  const theirs = names.flatMap(
    (name) => topics.findLast((topic) => topic.controls.includes(name))?.evidence ?? [],
  );
  const lists = theirs.map(({ readouts }) => readable(offer, settings, readouts));
  const hasLengths = embed === "chart" && (shift > 0 || names.includes("shift"));
  return {
    ...home,
    figures: [embed as FigureName, ...(hasLengths ? (["lengths"] as const) : [])],
    marks: [home, ...theirs].flatMap(({ marks }) => marks).concat(embed === "hull" ? "plane" : []),
    readouts: [...new Set([0, 1, 2].flatMap((place) => lists.flatMap((list) => list[place] ?? [])))],
  };
}
