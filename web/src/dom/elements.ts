/** Small helpers for the DOM. Strings always become text nodes, so users' labels never become markup. */

export type Child = Node | string | null | undefined | false;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string | number> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  fill(node, ...children);
  return node;
}

export function fill(node: Element, ...children: Child[]): void {
  node.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

export function one<Found extends Element = HTMLElement>(
  selector: string,
  root: ParentNode = document,
): Found {
  const found = root.querySelector<Found>(selector);
  if (!found) throw new Error(`The page has no ${selector}`);
  return found;
}

export function all<Found extends Element = HTMLElement>(
  selector: string,
  root: ParentNode = document,
): Found[] {
  return [...root.querySelectorAll<Found>(selector)];
}

/** The templates make every readout, so each name is looked up once. */
const readouts = new Map<string, HTMLElement[]>();

/** The readouts with this name. A reading can stand in several places, such as a panel and the tour. */
export function show(name: string, ...children: Child[]): void {
  const nodes = readouts.get(name) ?? all(`[data-out="${name}"]`);
  readouts.set(name, nodes);
  const made = children.flatMap((child) =>
    child ? [typeof child === "string" ? new Text(child) : child] : [],
  );
  for (const node of nodes) {
    if (!rewrite(node.childNodes, made))
      fill(node, ...made.map((each) => (each.parentNode ? each.cloneNode(true) : each)));
  }
}

/**
 * Gives nodes the texts and attributes of others, if they are of the same kinds. The browser then has far
 * less to style and lay out than for new ones. An input has a state of its own, so it is always replaced.
 */
function rewrite(nodes: ArrayLike<Node>, wanted: ArrayLike<Node>): boolean {
  if (nodes.length !== wanted.length) return false;
  for (let place = 0; place < nodes.length; place++) {
    const [node, model] = [nodes[place], wanted[place]];
    if (node.nodeName !== model.nodeName || node.nodeName === "INPUT") return false;
    if (node.isEqualNode(model) && !(node instanceof Element && node.querySelector("input"))) continue;
    if (node instanceof Element && model instanceof Element) {
      // The keyboard stays with a token's button, and not with its place in a list.
      if (node === document.activeElement || !rewrite(node.childNodes, model.childNodes)) return false;
      for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
        const value = model.getAttribute(name);
        if (value === null) node.removeAttribute(name);
        else if (value !== node.getAttribute(name)) node.setAttribute(name, value);
      }
    } else node.nodeValue = model.nodeValue;
  }
  return true;
}

/** Handles clicks on every button, present or future, that has this `data-action`. */
export function onAction(name: string, handler: (button: HTMLElement, event: MouseEvent) => unknown): void {
  document.addEventListener("click", (event) => {
    const button = closest(event, `[data-action="${name}"]`);
    if (button) handler(button, event);
  });
}

export function closest(event: Event, selector: string): HTMLElement | null {
  return event.target instanceof Element ? event.target.closest<HTMLElement>(selector) : null;
}

export function enable(action: string, enabled: boolean): void {
  for (const button of all<HTMLButtonElement>(`[data-action="${action}"]`)) button.disabled = !enabled;
}

/** If `work` removes, hides or disables the focused button, the keyboard carries on from its section. */
export function keepingFocus(work: () => void): void {
  const held = document.activeElement;
  const section = held instanceof HTMLButtonElement && held.closest<HTMLElement>("section, #controls");
  work();
  if (!section || (document.activeElement !== held && document.activeElement !== document.body)) return;
  if (held.isConnected && !held.disabled && held.checkVisibility?.() !== false) return;
  section.tabIndex = -1;
  const twin =
    held.dataset.token && section.querySelector<HTMLElement>(`[data-token="${held.dataset.token}"]`);
  (twin || section).focus({ preventScroll: true });
}
