// What Python gives the page. Do not edit: change the Python, and run `make declarations`.

export type Against = "first" | "second";

/** What each operation of `explorer/bridge.py` answers. */
export interface Answers {
  parts: PartsAnswer;
  scene: ExportAnswer;
  /** Open the files joined in `data`, given their names and sizes. If `ordered`, any labels come last. */
  open: OpenedFile;
  open_states: OpenedFile;
  describe: OpenedVocabulary;
  add_vocabulary: null;
  add_model: null;
  add_letters: null;
  plan_model: ModelPlan;
  /** Read a live model's small files. Any model that is held stays until the weights begin to come. */
  begin_model: null;
  unload_model: null;
  /** Take the next bytes of a file of weights. No bytes end the file. */
  feed_model: null;
  finish_model: LoadedModel;
  abandon_model: null;
  write_token: Written;
  report: ExportAnswer;
  table: ExportAnswer;
  continue_export: ExportAnswer;
  cancel_export: null;
}

/** How wins at uniform states compare with wins at real ones. */
export interface AreaAgainstCounts {
  spearman: number | null;
  samples: number;
  uniform_winners: number;
  real_winners: number;
  overlap: number;
  real_share_without_area: number;
  commonest: CommonToken[];
}

export type AreaAxis = "linear" | "log";

/** The CRC-32 of `slices.bin`, and the name and length of each of its sections. */
export interface ArraysIndex {
  crc32: number;
  sections: [string, number][];
}

export interface BrittlePart {
  /** The share within `eps` of a border: of the held-out states if they are real, or else of the sphere. */
  share: number;
}

export interface CalibrationFacts {
  kind: string;
  source: string;
  calibration_states: number;
  held_out_states: number;
}

/** How many tokens remain after pruning, and which has the most. Areas are shares of the sphere. */
export interface Census {
  tokens: number;
  pruned: number;
  reachable: number;
  unreachable: number;
  largest_token: number;
  largest_area: number;
}

export interface ChoiceRule extends Described {
  kind: "choice";
  /** Each choice's title, by its value. */
  choices: Record<string, string>;
}

export interface CommonToken {
  id: number;
  label: string;
  share: number;
  area: number;
}

export interface ConeShare {
  id: number;
  share: number;
}

export interface Config {
  linkVersion: number;
  schema: Record<string, Rule>;
  palette: string[];
  ramps: Ramps;
  /** The ends of a strip's colour scale, weakest first. */
  tints: Record<string, [number, number]>;
  /** The `vocab` of a link to one position of an explained text. */
  linkedText: string;
  /** What each criterion is called in a legend. */
  legends: Record<string, string>;
  /** The criteria, by their names in a real model's analysis. */
  modelCriteria: Record<string, Criterion>;
  /** What each kind of subject offers. */
  offers: Record<string, Offer>;
  topics: Partial<Record<Section, Topic[]>>;
  /** The evidence for nothing in particular, for each step of the tour and for each phrase of the essay. */
  plain: Evidence;
  steps: Evidence[];
  phrases: Record<string, Evidence>;
  demos: DemoEntry[];
  /** The figure of each step of the tour, in the order of their numbers. */
  tour: Partial<Settings>[];
  /** For each, the numbers of the steps that Back and Next lead to, or 0. */
  turns: [number, number][];
  letters: LetterConfig;
  live: LiveConfig;
  library: LibraryEntry[];
  models: string[];
  maxFileBytes: number;
  /** With more tokens than this, a first picture is not worth its bytes, and waits for Python. */
  mostPrecomputed: number;
}

export type Criterion = "scale" | "naive" | "area" | "mass" | "counts" | "calmass" | "random" | "ids";

export interface CurvesPart {
  /** The share of the tokens that is removed at each point of the curves. */
  shares: Float64Array;
  /** The share of states whose greedy token changes, at each of those points. */
  losses: Partial<Record<Criterion, Float64Array>>;
}

export interface DemoEntry {
  name: string;
  title: string;
  lesson: string;
  settings: Partial<Settings>;
}

export interface Described {
  title: string;
  /** What the setting takes, in words that follow "must be". */
  expected: string;
  default: unknown;
}

export type DotKind = "fixed" | "naive";

export type EmbeddedView = "off" | "globe" | "map" | "hull" | "chart";

/** The page leaves out whatever the subject on screen does not offer. */
export interface Evidence {
  /** One figure or two. */
  figures: FigureName[];
  marks: MarkName[];
  /** The first three that the subject offers are shown. */
  readouts: string[];
  gestures: Gesture[];
  /** The curves of the loss chart. Without any, it has them all. */
  curves: Criterion[];
}

/** What an export has written since its last answer. */
export interface ExportAnswer {
  text: string;
  /** The share of its tokens that are written. It has none while it is still computing. */
  share: number | null;
  /** `continue_export` and `cancel_export` take this. A finished export has none. */
  ticket: number | null;
}

/** The cells after pruning. */
export interface FieldsPart {
  pruned: Uint8Array;
  area: Float64Array;
  /** Each token's place in the palette. */
  colour: Uint8Array;
  /** The tokens that have a cell. `anchor` and `room` follow this order. */
  owners: Int32Array;
  anchor: Float64Array;
  room: Float64Array;
  borders: Outline;
  /** The borders before pruning, if it has moved any. */
  former: Outline | null;
}

export type FigureName = "globe" | "map" | "chart" | "lengths" | "hull" | "loss" | "path";

export interface FlipHistogram {
  states: number;
  edges_deg: number[];
  counts: number[];
  p5: number;
  p50: number;
  p95: number;
}

/** The way from a state to its nearest border. */
export interface FlipLine {
  point: Vector;
  flip_point: Vector;
  flip_angle_deg: number;
}

/** What changes when the same shift is added to every row, and the rows are then rounded. */
export interface GaugeEffect {
  largest_probability_change: number;
  naive_scale_correlation: number | null;
  /**
   * The share of states whose winner the rounding changes, before any pruning. The states are the held-out
   * ones, or for uniform states 50,000 that are spread evenly over the sphere.
   */
  changed: number;
  /** How many tokens have a field only without the rounding. */
  lost_fields: number;
}

/**
 * Besides turning the globe and placing the probe, a click may `select` a token, and a drag may `move` it.
 */
export type Gesture = "select" | "move";

export type HeadName = "narrow" | "wide";

/** One letter head's loss on the text and its continuation, with the weights as they were trained. */
export interface HeadWriting {
  /** The mean loss in bits per letter, or None for an empty text. */
  bits: number | null;
  continuation: string;
}

export type HeadsPart = Partial<Record<HeadName, HeadWriting>>;

/** For each edge, the tokens at its ends and the normals of its two faces. */
export interface HullPart {
  first: Int32Array;
  second: Int32Array;
  before: Float32Array;
  after: Float32Array;
}

export interface Inspection {
  id: number;
  /** The token's row at each step of the fold that applies to it. */
  steps: Record<string, number[]>;
  place: [number, number];
  neighbours: number[];
  duplicate_of: number | null;
  /** For a token with no cell, the tokens whose weighted mean it is. */
  enclosing: Weight[];
  /** For a token with no cell, the scale at which it would get one. */
  surfacing_scale: number | null;
}

/** The costs are None without held-out states. */
export interface KeptFacts {
  count: number;
  by: string;
  protected: number;
  padding_dropped: number;
  padding_ids: string;
  files: string[];
  agreement: number | null;
  lost_mass: number | null;
  kl: number | null;
}

export type LayerPart = "embedding" | "attention" | "mlp" | "block" | "bias";

/** The pushes of its steps add up to the winner's lead over each rival. */
export interface LayerPath {
  /** The ids of the winner and its two rivals, and their texts. */
  tokens: number[];
  labels: string[];
  steps: PathStep[];
}

export interface LetterConfig {
  alphabet: string;
  /** In characters. */
  longestText: number;
  snapshots: SnapshotRecord[];
}

/** A vocabulary that the page carries: a user's table, a slice of the named model, or a letter head. */
export interface LibraryEntry {
  name: string;
  /** The other names that links may know a user's table by. */
  aliases?: string[];
  title: string;
  /** The key of its offer. */
  kind: string;
  defaults: Partial<Settings>;
  /** The model that it is a slice of, or `letters/` for the letter model. Without one it is stored alone. */
  model?: string;
  /** What choosing it sets. Unlike `defaults`, links spell these out. */
  opening?: Partial<Settings>;
}

export interface LikelyToken {
  id: number;
  token: string;
  probability: number;
}

export interface LiveConfig {
  /** The `vocab` of a live model. */
  vocab: string;
  /** The address of the Hub. A page that was built to stay offline has none. */
  hub: string | null;
  offered: OfferedModel[];
}

export interface LoadedModel {
  name: string;
  revision: string;
  checksum: number;
  /** Its own sharpness. */
  beta: number;
  has_chat: boolean;
  /** The most tokens in a text. */
  context: number;
}

/** What needs hidden states is None without them, and `left_out` says why. */
export interface Manifest {
  format: number;
  model: ModelFacts;
  /** Where the work was done, and the precision of the model if it was run. Version 1 did not record them. */
  device?: string;
  dtype?: string | null;
  beta: number;
  softcap: number | null;
  seed: number;
  left_out: string[];
  warnings: string[];
  calibration: CalibrationFacts | null;
  verdicts: VerdictCounts;
  pruning: PruningCurves | null;
  scale_mass: ScaleMassChart | null;
  flip_angles: FlipHistogram | null;
  area_counts: AreaAgainstCounts | null;
  keep: KeptFacts | null;
  area_samples: number;
  rankings: string[];
  slices: SliceEntry[];
  arrays: ArraysIndex;
}

/** A real hidden state on a slice. */
export interface Mark {
  prompt: string;
  point: Vector;
}

/** What can be drawn over the fields. `web/src/figures/sphere/key.ts` has each one's entry in the key. */
export type MarkName = "probe" | "flip" | "cone" | "band" | "dot" | "tether" | "unreachable" | "enclosure" | "naive" | "pruned" | "former" | "surfaced" | "states" | "prompt" | "centre" | "path" | "plane";

export interface MassPart {
  /** Each token's probability, averaged over the sphere. */
  mass: Float64Array;
}

export interface ModelFacts {
  name: string;
  revision: string | null;
  licence: string | null;
  family: string;
  norm: Norm;
  rows: number;
  dimension: number;
  has_bias: boolean;
  padding_rows: number;
}

/** What a model's configuration says of its size. */
export interface ModelPlan {
  parameters: number;
  /** Of its weights as they are stored. */
  bytes: number;
}

/** The rows after the shift, with no gauge fixed. */
export interface NaivePart {
  points: Float64Array;
  norm: Float64Array;
}

export type Norm = "layernorm" | "rmsnorm";

export interface Offer {
  /** The heading under which the page lists such subjects. */
  group: string;
  /** The section in which it opens. */
  section: Section;
  /** Whether the globe is the whole sphere of its states, or a slice of a wider one. */
  extent: "sphere" | "slice";
  /** How its fields are named. Single letters are also named in the hull and under a chart's bars. */
  labels: "small" | "large" | "letters";
  figures: FigureName[];
  marks: MarkName[];
  /**
   * Settings by their names, and the actions `move`, `add`, `remove`, `table` and `files`. An explained text
   * has `stored`, for what a live one lacks.
   */
  controls: string[];
  /** Readouts, by their names in `page/story/readouts.py`. */
  readings: string[];
  /** A change of each of these settings puts the listed ones back to their defaults. */
  resets: Partial<Record<keyof Settings, (keyof Settings)[]>>;
  /** The settings that go along when the reader switches to another subject that lists them too. */
  shares: (keyof Settings)[];
}

export interface OfferedModel {
  name: string;
  about: string;
  /** The size of its files, so that the button can name it before anything is fetched. */
  megabytes: number;
}

export interface OpenedFile {
  /** The settings that the file decides. */
  settings: Partial<Settings>;
  summary: string;
  /** What the file says that the vocabulary does not keep, if anything. */
  caution: string;
  /** The vocabulary for the page to list. A report of the toy has none. */
  entry: OpenedVocabulary | null;
}

/** A reader's own vocabulary, as the page lists and keeps it. */
export interface OpenedVocabulary {
  name: string;
  /** The other names that links may know it by. An earlier release stored none. */
  aliases?: string[];
  title: string;
  defaults: Partial<Settings>;
  /** The settings that choosing it applies. Unlike `defaults`, links spell these out. */
  opening: Partial<Settings>;
  /** The key of its offer. */
  kind: string;
  packed: string;
  /** Whether links carry `packed`. */
  inLink: boolean;
}

/** Arcs between regions: see `Arcs` in `geometry/cells/arcs.py`. */
export interface Outline {
  left: Int32Array;
  right: Int32Array;
  axis: Float64Array;
  offset: Float64Array;
  start: Float64Array;
  end: Float64Array;
  sweep: Float64Array;
  successors: Int32Array;
}

/** What each function in `explorer/parts.py` computes. */
export interface Parts {
  source: SourcePart;
  tokens: TokensPart;
  fields: FieldsPart;
  naive: NaivePart;
  states: StatesPart | null;
  wins: WinsPart | null;
  /** Outline the brittle band. An empty one gives None, as an outline with no arcs is the whole sphere. */
  band: Outline | null;
  brittle: BrittlePart;
  /** The hull's edges. Without biases, these are the borders. */
  hull: HullPart | null;
  ranking: RankingPart;
  mass: MassPart | null;
  curves: CurvesPart | null;
  probe: StateReading;
  /** Describe the selected token: its row through the fold, its neighbours, and any that hide it. */
  inspection: Inspection | null;
  census: Census;
  summary: Statistics;
  gauge: GaugeEffect | null;
  loss: PruningLoss | null;
  typed: TypedPart | null;
  continuation: string | null;
  heads: HeadsPart | null;
  passage: PassagePart | null;
  position: PositionPart | null;
}

export interface PartsAnswer {
  /** There are no parts if the time slice ran out. Asking again carries on. */
  parts: Record<string, Tracked> | null;
  /** How much of that work is done, if it is known. */
  share?: number | null;
}

/** An explained text. From `winners` to `zooms`, each list has an entry for each position. */
export interface PassagePart {
  model: string;
  /** A link holds one position. This is its number in the whole text. */
  start: number;
  turns: Turn[];
  /** The first position whose token the model wrote itself, or else the number of positions. */
  written: number;
  winners: string[];
  rivals: (string | null)[];
  /** Whether the token that follows is the winner. */
  agrees: boolean[];
  probabilities: number[];
  next_probabilities: (number | null)[];
  flip_angles: (number | null)[];
  /** The zoom at which the flip angle is easy to see. */
  zooms: number[];
  /** The positions that can flip, from the smallest flip angle up. */
  close_calls: number[];
}

export interface PathStep {
  part: LayerPart;
  layer: number | null;
  /** What the step adds to the winner's lead over each rival, in logits before any soft cap. */
  push: number[];
}

/** A position's path through the layers, as it is shown. */
export interface PathView {
  /** The names and the colours of the winner and its two rivals. */
  names: string[];
  colours: number[];
  steps: PathStep[];
  /** Each step in words. */
  titles: string[];
  /** For each rival: the winner's lead, and a sentence on the step that did most for it. */
  leads: number[];
  answers: string[];
}

/** Longitude and latitude, in degrees. */
export type Place = [number, number];

export interface PlacesRule extends Described {
  kind: "places";
  /** The most places that it takes. */
  high: number;
}

export interface PlainRule extends Described {
  kind: "flag" | "place";
}

/** The state after one token of a text. Where a single token is left, there is no rival and no flip. */
export interface Position {
  token: string;
  id: number;
  /** The greedy token, and its probability. */
  winner: number;
  probability: number;
  /** The probability of the token that really follows, if one does. */
  next_probability: number | null;
  /** The token across the nearest border, in the head's full dimension. */
  rival: number | null;
  flip_angle_deg: number | null;
  /** The state as a unit vector, which is given only on a whole sphere. */
  point?: Vector;
  /** Only for an explained text: the greedy token's lead over the runner-up in logits, and their texts. */
  margin?: number | null;
  winner_token?: string;
  rival_token?: string | null;
  /** The five likeliest tokens, and the path through the layers, if the model has one residual stream. */
  top?: LikelyToken[];
  path?: LayerPath | null;
  /** A link to this position, which only `explain` gives. */
  link?: string;
}

/** The position of an explained text that is on screen. */
export interface PositionPart {
  at: number;
  /** The name of the token that the text has in this place, unless the text ends. */
  token: string | null;
  /** The winner's lead at the state, and the row across its nearest border. */
  margin: number | null;
  rival: number | null;
  /** For a token that is not whole here, the character that it is a part of. */
  winner_part_of: string | null;
  rival_part_of: string | null;
  flip: FlipLine | null;
  /** If some fields are not stored, the angle from the state within which all are. */
  reach: number | null;
  /** The rows of the likeliest tokens, from the winner on, and their probabilities. */
  top: number[];
  top_probabilities: number[];
  path: PathView | null;
  /** A link to this position alone, which opens on any copy of the page. A live model has none. */
  link: string;
}

/** What pruning by one criterion costs on held-out states, at each share kept. */
export interface PruningCurve {
  agreement: number[];
  lost_mass: number[];
  kl: number[];
}

export interface PruningCurves {
  kept: number[];
  curves: Record<string, PruningCurve>;
}

export interface PruningLoss {
  /**
   * How many states were held out. Uniform states have no count, as they are scored over the whole sphere.
   */
  held_out_states: number | null;
  /** The share of states whose greedy token is gone. */
  changed: number;
  lost_mass: number;
  /** KL(pruned ‖ full), in nats. */
  kl: number;
  mean_entropy: number;
}

export interface Ramps {
  entropy: string[];
  token: string[];
}

export interface RangeRule extends Described {
  kind: "number" | "integer";
  low: number;
  high: number;
}

/** How far pruning's ranking can be trusted. */
export interface RankingPart {
  /** How many tokens are pruned under the gauge shift, and would not be without it. */
  regauged: number;
  /** How many tokens win none of the calibration states, if such states are shown. */
  winless: number | null;
}

/** The answer to any request that a user's mistake has stopped. */
export interface Refusal {
  error: string;
  /** The setting to put back to its default, if one alone is to blame. */
  setting: keyof Settings | null;
}

export interface Report {
  format: number;
  settings: Partial<Settings>;
  statistics: Statistics;
  /** An explained text has neither of these, and a live model has only the gauge. */
  gauge?: GaugeEffect;
  pruning?: PruningLoss;
  /** The share within `eps` of a border: of the sphere or, with real states, of the held-out ones. */
  brittle_share: number;
  probe: StateReading;
  tokens: TokenRecord[];
  /** The positions of the letter model's text or an explained one, and what the letter model writes next. */
  positions?: Position[];
  continuation?: string;
  /** The rows as they were given. The toy has none, because the settings make it. */
  source?: StoredSource | StoredExplanation;
}

export type Rounding = "off" | "bfloat16" | "int8" | "int4";

export type Rule = RangeRule | ChoiceRule | PlainRule | PlacesRule | TextRule;

/** Some whole characters of one token, or a character that several tokens share. */
export interface Run {
  text: string;
  /**
   * The positions that choose its tokens. No position chooses a text's first token, or a link's quotation.
   */
  positions: number[];
  /** Markup is what a chat template adds. The end stands for the token after the last. */
  kind: "text" | "markup" | "end";
}

/** The settings to open on when the address has none, and any vocabulary that "Save page" added. */
export interface Saved {
  fragment: string;
  entry?: LibraryEntry;
}

/** `points` are (scale, mass, label): the `heaviest` tokens, then a random sample of the others. */
export interface ScaleMassChart {
  points: [number, number, string][];
  heaviest: number;
  spearman: number | null;
}

export type Section = "controls" | "essay" | "models" | "type" | "explain";

/** The whole state of the page. The names are the link's keys, and links rely on the defaults. */
export interface Settings {
  vocab: string;
  model: string;
  revision: string;
  text: string;
  chat: boolean;
  reply: string;
  versus: string;
  at: number;
  write: WritingMode;
  snapshot: number;
  n: number;
  sigma: number;
  layout: ToyLayout;
  seed: number;
  bias: number;
  beta: number;
  shade: Shading;
  shift: number;
  shiftdir: Place;
  round: Rounding;
  dots: DotKind;
  prune: number;
  by: Criterion;
  cull: boolean;
  states: StateKind;
  kappa: number;
  centres: Place[];
  calib: number;
  eps: number;
  band: boolean;
  probe: Place;
  token: number;
  view: Place;
  roll: number;
  zoom: number;
  axis: AreaAxis;
  tint: Tint;
  against: Against;
  bare: boolean;
  section: Section;
  step: number;
  topic: string;
  figures: string;
  embed: EmbeddedView;
  controls: string;
  edits: string;
  data: string;
}

export type Shading = "argmax" | "blend" | "entropy" | "token";

/** The rows that are not stored exactly lie on a grid of this `origin` and `step`. */
export interface SliceEntry {
  name: string;
  title: string;
  prompts: string[];
  error: number;
  states: number[][];
  origin: number[];
  step: number;
  /**
   * Only if the slice is the model's whole sphere: (3, d), where the point x is the unit state `x @ basis`.
   */
  basis?: number[][];
}

/** The narrow head's results at one step of training. */
export interface SnapshotRecord {
  step: number;
  bits: number;
  /** The length of the mean row, over the median scale. */
  drift: number;
}

export interface SourcePart {
  title: string;
  summary: string;
  labels: string[];
  marks: Mark[];
  /** The criteria that this vocabulary can be pruned by. */
  criteria: Criterion[];
  /** Whether the rankings come from a model's analysis, and not from the numbers on screen. */
  ranked: boolean;
  /** The width of the hidden state, if that is known. */
  dimension: number | null;
  /** How many real hidden states it brings. */
  states: number;
  /** How many tokens the head has. An explained text stores only a few. */
  size: number;
  /** For an explained text, the stored tokens' ids in the model. */
  ids: number[] | null;
}

export type StateKind = "uniform" | "clusters" | "real";

/** Everything about one hidden state. A token that wins everywhere has no flip. */
export interface StateReading {
  point: Vector;
  hidden_state: number[];
  winner: number;
  probability: number;
  /** The winner's lead over the runner-up, in logits. */
  margin: number | null;
  entropy: number;
  flip_angle_deg: number | null;
  flip_to: number | null;
  flip_point: Vector | null;
  top: TopToken[];
  /** The share of the cone of angle `eps` around the state that other tokens win. */
  cone_flipped: number;
  cone: ConeShare[];
  /**
   * Only an explained text has this. Away from its state, probabilities, margin and entropy are estimates.
   */
  approximate?: boolean;
}

export interface StatesPart {
  points: Float32Array;
}

/** Statistics of the tokens that remain after pruning. */
export interface Statistics extends Census {
  /** The tokens that have a cell only since pruning. */
  surfaced: number[];
  median_area: number;
  effective_tokens: number;
  border_length_rad: number;
  scale_area_correlation: number | null;
}

/**
 * It takes a stored vocabulary's place in links, saved pages and reports. Format 2 adds `message` and
 * `after`, and format 3 adds paths. A text is written in the lowest format that holds it, so that older pages
 * open it if they can.
 */
export interface StoredExplanation {
  explanation: number;
  model: string;
  /** Of the whole head. */
  size: number;
  dimension: number;
  beta: number;
  cap?: number;
  positions: StoredPosition[];
  /** The position from which on the model wrote the text itself, if it did. */
  written?: number;
  /** In a chat: the first token of the user's message, and the one after its last. */
  message?: number[];
  /** With paths: each layer's steps by their initials, and the position that was asked about, if one was. */
  layers?: string[];
  asked?: number;
  /** In a link: its position's number, the text just before its token, and the token that follows. */
  start?: number;
  before?: string;
  following?: string;
  /** In a link: the rest of a character that the following token leaves unfinished. */
  after?: string;
  /** The address of a hosted page, for the positions' links. */
  address?: string;
}

/** The two rivals, and a column of pushes for each. The text's `layers` name the steps. */
export interface StoredPath {
  ids: number[];
  labels: string[];
  pushes: number[][];
}

/** The state after one token. Its rows go from the likeliest down, so the first is the winner's. */
export interface StoredPosition {
  token: string;
  id: number;
  /** The winner's probability, and that of the token that follows. */
  chances: number[];
  /** The row across the nearest border, and the angle to it in degrees. Empty if nothing flips. */
  flip: number[];
  ids: number[];
  labels: string[];
  /** The winner's x, y, z and bias. */
  winner: number[];
  /**
   * Columns of differences from the winner, which keep their digits in a near tie: how far each row's logit
   * is behind at the state, then its y, its z and, if the head has them, its bias.
   */
  rows: number[][];
  /** The x, y and z of the whole vocabulary's mean row, which fixes the gauge. */
  mean: number[];
  /**
   * All the other rows, if there are any: the log-sum-exp of their logits at the state less the winner's, the
   * entropy among them, and that log-sum-exp's gradient.
   */
  rest: number[];
  /** If some fields are left out, the angle from the state, in degrees, within which none is. */
  reach?: number;
  path?: StoredPath;
}

/**
 * A stored vocabulary, which links, saved pages and reports hold. It omits what is empty. Format 2 adds
 * `norm_bias`. A vocabulary without one is written in format 1, which older pages can open.
 */
export interface StoredSource {
  format: number;
  title?: string;
  summary?: string;
  rows: number[][];
  labels?: string[];
  gain?: number[];
  bias?: number[];
  /** The final norm's own bias, which `bias` already includes. */
  norm_bias?: number[];
  cap?: number;
  rankings?: Record<string, number[]>;
  /** Each mark is a prompt, then its state. */
  marks?: ((string | number[])[])[];
  defaults?: Partial<Settings>;
  /** Each state is three little-endian float32 numbers, and the whole is in base64. */
  states?: string;
  axes?: number[][];
  whole?: boolean;
}

export interface TextRule extends Described {
  kind: "text";
  /** A regular expression for the whole text, which Python and JavaScript must read alike. */
  pattern: string;
}

export type Tint = "flip" | "surprise";

export interface TokenRecord {
  id: number;
  label: string;
  /** The token's gauge-fixed point. */
  point: Vector;
  bias?: number;
  scale: number;
  naive_norm: number;
  /** The area before pruning. `mass` and `reachable` are also from before pruning. */
  area: number;
  kept_area: number;
  /** The mean probability over the sphere. An explained text lacks the rows that this needs. */
  mass?: number;
  reachable: boolean;
  pruned: boolean;
  duplicate_of?: number;
  /** With real states, its share of the wins among those that are held out, before pruning. */
  wins?: number;
  /** The token's id in the model, for an explained text, where `id` counts only the stored rows. */
  model_id?: number;
}

/** The vocabulary before pruning. */
export interface TokensPart {
  points: Float64Array;
  bias: Float64Array | null;
  cap: number | null;
  mean: Vector;
  scale: Float64Array;
  area: Float64Array;
  /** Token ids, largest area first. */
  order: Int32Array;
}

export interface TopToken {
  id: number;
  probability: number;
  logit: number;
  scale: number;
  /** The angle between the token and the state. A token at the mean has no direction. */
  angle_deg: number | null;
}

export interface Topic {
  name: string;
  title: string;
  /** Its controls, by their names in `data-control`. A subject must offer the first to have the panel. */
  controls: string[];
  /** A link that names no panel opens the last one for which it changes one of these settings. */
  opens: (keyof Settings)[];
  evidence: Evidence;
}

export type ToyLayout = "uniform" | "even" | "clustered" | "cone";

/** A part, with the values of the settings that it was computed from. */
export interface Tracked {
  value: unknown;
  depends: Partial<Settings>;
}

/** One turn of a chat, or the whole of another text, whose role is empty. */
export interface Turn {
  role: string;
  runs: Run[];
}

/** The letter model's text, as it reads it. */
export interface TypedPart {
  text: string;
  /** The letters and digits that were typed, and that it can read only as spaces. */
  unknown: string;
  /** The position that the probe is on, unless the reader has moved it. In an empty text it is -1. */
  at: number;
  /** The greedy letter in each letter's place, and then after the last. */
  expected: Int32Array;
  /** How many of the letters were the greedy one. */
  guessed: number;
  /** The probability that each letter had. */
  chances: Float64Array;
  /** The state after each letter, on a whole sphere. */
  points: Float64Array | null;
}

export type Vector = [number, number, number];

export type Verdict = "reachable" | "unreachable" | "tied" | "undecided";

/** `examples` are the tokens of each verdict with the thinnest margins. */
export interface VerdictCounts {
  reachable: number;
  unreachable: number;
  tied: number;
  undecided: number;
  fragile: number;
  rounding: number;
  examples: VerdictExample[];
  finished: boolean;
}

export interface VerdictExample {
  id: number;
  label: string;
  verdict: Verdict;
  margin: number | null;
  equal_to: number | null;
}

export interface Weight {
  id: number;
  weight: number;
}

export interface WinsPart {
  /** Each token's share of the wins among the held-out real states, before pruning. */
  share: Float64Array;
}

export type WritingMode = "greedy" | "sample";

/** What to add to the text, or in a chat to the reply. It is empty if `ending` says why nothing can be. */
export interface Written {
  text: string;
  ending: string;
}
