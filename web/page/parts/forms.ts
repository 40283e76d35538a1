import { amended, go, here } from "../address";
import { download, type Parameters } from "../api";
import { type Child, h } from "../dom";
import { prose } from "../format";
import { isAbsolute } from "../times";

/** It starts with the parameter of that name in the address. */
export function field(
  label: string,
  name: string,
  placeholder = "",
  attributes: Record<string, string | boolean> = {},
): HTMLElement {
  const input = h("input", { name, id: `field-${name}`, placeholder, value: here().query[name], ...attributes });
  return h("label", {}, label, input);
}

/** The server reads what is typed, when the address is followed. */
export function timeField(label: string, name: string, placeholder: string): HTMLElement {
  const time = here().query[name] ?? "";
  const value = isAbsolute(time) ? time.replace("T", " ").replace("Z", "") : time;
  return field(`${label} (UTC)`, name, placeholder, { value });
}

/** The end of a period, which is the moment on show unless one is typed. */
export function untilField(label = "Until"): HTMLElement {
  return timeField(label, "until", here().query.at ? "the moment shown" : "now");
}

/** Any text may be typed, and these are offered. */
export function withSuggestions(label: HTMLElement, values: string[]): Child {
  const input = label.querySelector("input");
  const id = `${input?.id ?? ""}-suggestions`;
  input?.setAttribute("list", id);
  return [
    label,
    h(
      "datalist",
      { id },
      values.map((value) => h("option", { value })),
    ),
  ];
}

export function choice(label: string, name: string, options: Record<string, string>): HTMLElement {
  const own = here().query[name];
  const items = Object.entries(own && !Object.hasOwn(options, own) ? { ...options, [own]: own } : options).map(
    ([value, text]) => h("option", { value, selected: value === own }, text),
  );
  return h("label", {}, label, h("select", { name, id: `field-${name}` }, items));
}

const doubleClickMs = 700;

let lastPressed: EventTarget | null = null;

/** After a redraw, the second half of a double click would press whatever has taken the button's place. */
function isStray(click: Event): boolean {
  if (click instanceof MouseEvent && click.detail > 1 && click.currentTarget !== lastPressed) return true;
  lastPressed = click.currentTarget;
  return false;
}

// Nor does that half select the word that is there now, which would hold updates back.
let beganOnButton = false;
addEventListener("mousedown", (event) => {
  if (event.detail <= 1) beganOnButton = event.target instanceof HTMLButtonElement;
  else if (beganOnButton) event.preventDefault();
});

/** Runs `work`, and says in `where` why it failed. A second click does nothing until the view has had time to change. */
function attempt(where: HTMLElement, work: () => Promise<void> | void): void {
  if (where.dataset.busy) return;
  where.replaceChildren();
  const release = (): boolean => delete where.dataset.busy;
  const fail = (error: unknown): void => {
    where.append(error instanceof Error ? prose(error.message) : "That failed.");
    release();
  };
  try {
    const pending = work();
    if (!pending) return;
    where.dataset.busy = "true";
    pending.then(() => setTimeout(release, doubleClickMs), fail);
  } catch (error) {
    fail(error);
  }
}

/** By default its values go into the address. */
export function form(
  button: string,
  fields: Child[],
  submit: (values: Parameters) => Promise<void> | void = (values) => go(amended({ ...values, cursor: undefined })),
): HTMLFormElement {
  const complaint = h("span", { class: "complaint", role: "alert" });
  const click = (event: Event): void => {
    if (isStray(event)) event.preventDefault();
  };
  const element = h("form", {}, fields, h("button", { click }, button), complaint);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    const values = [...new FormData(element)].map(([name, value]) => [name, (value as string).trim()] as const);
    attempt(complaint, () => submit(Object.fromEntries(values)));
  });
  return element;
}

export function button(text: string, work: () => Promise<void> | void): HTMLElement {
  const complaint = h("span", { class: "complaint", role: "alert" });
  const click = (event: Event): void => {
    if (!isStray(event)) attempt(complaint, work);
  };
  return h("span", {}, h("button", { type: "button", class: "plain", click }, text), complaint);
}

export function saveButton(text: string, path: string, parameters: Parameters, name: string, file?: Blob): HTMLElement {
  return button(text, () => download(path, parameters, name, file));
}
