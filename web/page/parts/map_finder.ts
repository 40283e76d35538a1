// The box that finds a host or a switch on the map, with the server's suggestions.
import { amended, go, here } from "../address";
import type { Hit } from "../answers";
import { ask } from "../api";
import { h } from "../dom";
import { words } from "../format";

const mostSuggested = 8;
const pauseMs = 120;
const notNodes = ["link", "job", "incident"];

export function finder(value: string): HTMLElement {
  const input = h("input", {
    id: "map-find",
    value,
    placeholder: "name or GUID",
    autocomplete: "off",
    spellcheck: "false",
    role: "combobox",
    "aria-autocomplete": "list",
    "aria-controls": "map-found",
    "aria-expanded": "false",
  });
  const found = h("ul", { id: "map-found", role: "listbox", "aria-label": "Suggestions", hidden: true });
  let hits: Hit[] = [];
  let active = -1;
  let timer = 0;

  const choose = (select: string): void => {
    offer([]);
    go(amended({ select }));
  };
  const activate = (index: number): void => {
    active = index;
    [...found.children].forEach((option, own) => (option.ariaSelected = `${own === index}`));
    if (index < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `map-found-${index}`);
  };
  const option = ({ kind, id, name, place }: Hit, index: number): HTMLElement =>
    h(
      "li",
      { id: `map-found-${index}`, role: "option", click: () => choose(id) },
      name,
      h("small", {}, words(kind), id !== name && ` · ${id}`, place && ` · ${place}`),
    );
  const offer = (items: Hit[]): void => {
    clearTimeout(timer);
    timer = 0;
    hits = items;
    found.replaceChildren(...hits.map(option));
    found.hidden = hits.length === 0;
    input.ariaExpanded = `${hits.length > 0}`;
    activate(-1);
  };
  const suggest = async (): Promise<void> => {
    const [own, q] = [timer, input.value.trim()];
    // Without suggestions a name can still be typed, and the frame tells of an outage.
    const answer = q ? await ask("search", { q, at: here().query.at }).catch(() => undefined) : undefined;
    const items = answer?.items.filter(({ kind }) => !notNodes.includes(kind)) ?? [];
    if (own === timer) offer(items.slice(0, mostSuggested));
  };

  input.addEventListener("input", () => {
    activate(-1);
    clearTimeout(timer);
    timer = setTimeout(() => void suggest(), pauseMs);
  });
  input.addEventListener("keydown", (event) => {
    if (event.key === "Escape") offer([]);
    if (hits.length === 0 || !["ArrowDown", "ArrowUp"].includes(event.key)) return;
    event.preventDefault();
    activate((event.key === "ArrowDown" ? active + 1 : Math.max(active, 0) - 1 + hits.length) % hits.length);
  });
  input.addEventListener("blur", () => offer([]));
  // A click on a suggestion must not close the list first.
  found.addEventListener("mousedown", (event) => event.preventDefault());
  const submit = (event: Event): void => {
    event.preventDefault();
    choose(hits[active]?.id ?? input.value.trim());
  };
  return h(
    "form",
    { class: "finder", submit },
    h("label", {}, "Find a host or a switch", input),
    h("button", {}, "Find"),
    found,
  );
}
