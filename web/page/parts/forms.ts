import { amended, go, here } from "../address";
import { download, type Parameters } from "../api";
import { type Child, h } from "../dom";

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

export function choice(label: string, name: string, options: Record<string, string>): HTMLElement {
  const own = here().query[name];
  const items = Object.entries(own && !Object.hasOwn(options, own) ? { ...options, [own]: own } : options).map(
    ([value, text]) => h("option", { value, selected: value === own }, text),
  );
  return h("label", {}, label, h("select", { name, id: `field-${name}` }, items));
}

/** Runs `work`, and says in `where` why it failed. */
function attempt(where: HTMLElement, work: () => Promise<void> | void): void {
  where.replaceChildren();
  Promise.resolve()
    .then(work)
    .catch((error: unknown) => where.append(error instanceof Error ? error.message : "That failed."));
}

/** By default its values go into the address. */
export function form(
  button: string,
  fields: Child[],
  submit: (values: Parameters) => Promise<void> | void = (values) => go(amended({ ...values, cursor: undefined })),
): HTMLFormElement {
  const complaint = h("span", { class: "complaint", role: "alert" });
  const element = h("form", {}, fields, h("button", {}, button), complaint);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    const values = [...new FormData(element)].map(([name, value]) => [name, (value as string).trim()] as const);
    attempt(complaint, () => submit(Object.fromEntries(values)));
  });
  return element;
}

export function button(text: string, work: () => Promise<void> | void): HTMLElement {
  const complaint = h("span", { class: "complaint", role: "alert" });
  const element = h("button", { type: "button", class: "plain", click: () => attempt(complaint, work) }, text);
  return h("span", {}, element, complaint);
}

export function saveButton(text: string, path: string, parameters: Parameters, name: string): HTMLElement {
  return button(text, () => download(path, parameters, name));
}
