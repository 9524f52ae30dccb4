import { closest, one } from "../dom/elements";

/** The Share menu closes once one of its buttons has been used, so that it hides no message. */
export function bindMenu(): void {
  const menu = one("#sharing");
  menu.addEventListener("click", (event) => closest(event, "[data-action]") && menu.hidePopover());
}
