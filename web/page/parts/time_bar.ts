// The slider that shows any view as it was.
import { go, to } from "../address";
import type { BriefIncident, Overview } from "../answers";
import { ask } from "../api";
import { h, link, nodes } from "../dom";
import { prose } from "../format";
import { movedTo } from "../times";

const steps = 500;
const marksLastMs = 60_000;
const oldReadingMs = 900_000;

export class TimeBar {
  private readonly slider = h("input", {
    type: "range",
    min: "0",
    max: `${steps}`,
    value: `${steps}`,
    "aria-label": "Moment shown",
  });
  private readonly marks = h("div", { class: "marks", "aria-hidden": "true" });
  private readonly moment = h("strong");
  private readonly ways = h("span", { class: "ways" });
  readonly element = h(
    "section",
    { class: "time", "aria-label": "Time", hidden: true },
    this.jumpButton("‹", "Previous incident", -1),
    h("div", { class: "track" }, this.marks, this.slider),
    this.jumpButton("›", "Next incident", 1),
    h("div", { class: "moment" }, this.moment, this.ways),
    this.exactForm(),
  );
  private at: string | undefined;
  private oldReading: string | undefined; // the newest, where the server has only dumps or its sources are silent
  private begins = 0;
  private ends = 0;
  private incidents: BriefIncident[] = [];
  private marksAsked = 0;
  private held = false;

  constructor() {
    this.slider.addEventListener("input", () => {
      this.held = true;
      this.say(this.picked());
    });
    // A drag that ends where it began makes no change.
    for (const end of ["pointerup", "pointercancel", "blur"])
      this.slider.addEventListener(end, () => (this.held = false));
    this.slider.addEventListener("change", () => {
      this.held = false;
      go(movedTo(this.picked()));
    });
  }

  /** At once, since the server may refuse that moment. */
  follow(at: string | undefined): void {
    this.held = false;
    this.element.classList.toggle("past", Boolean(at));
    this.say(at);
  }

  async update(overview: Overview): Promise<void> {
    const at = (this.at = overview.at ?? undefined);
    const { time, now } = overview;
    this.oldReading = !at && time !== null && Date.parse(now) - Date.parse(time) > oldReadingMs ? time : undefined;
    this.element.hidden = overview.history_begins === null;
    if (this.held || overview.history_begins === null) return;
    this.begins = Date.parse(overview.history_begins);
    this.ends = Math.max(Date.parse(overview.now), this.begins + 1);
    this.element.classList.toggle("past", Boolean(at));
    this.slider.value = `${at ? Math.min(this.share(at) * steps, steps - 1) : steps}`;
    this.say(at);
    const ways = nodes(
      at && [
        link(to("changes", "", { since: at, at: undefined }), "Changes since"),
        link(movedTo(undefined), "Back to now"),
      ],
    );
    if (!this.ways.isEqualNode(h("span", { class: "ways" }, ways))) this.ways.replaceChildren(...ways);
    if (Date.now() - this.marksAsked > marksLastMs) {
      this.incidents = (await ask("incidents", { limit: "200" })).items;
      this.marksAsked = Date.now();
    }
    this.marks.replaceChildren(...this.incidents.map((incident) => this.mark(incident)).reverse()); // the most harmful on top
  }

  private exactForm(): HTMLElement {
    const input = h("input", {
      required: true,
      "aria-label": "Go to a time, in UTC",
      placeholder: "Go to 03:12 (UTC)",
    });
    const submit = (event: Event): void => {
      event.preventDefault();
      go(movedTo(input.value.trim()));
      input.value = "";
    };
    return h("form", { submit }, input);
  }

  private share(time: string): number {
    return Math.max((Date.parse(time) - this.begins) / (this.ends - this.begins), 0);
  }

  private picked(): string | undefined {
    const share = this.slider.valueAsNumber / steps;
    return share < 1 ? new Date(this.begins + share * (this.ends - this.begins)).toISOString() : undefined;
  }

  private say(at: string | undefined): void {
    const present = this.oldReading ? `Now, as last read at ${prose(this.oldReading)}` : "Now";
    this.moment.textContent = at ? `As it was at ${prose(at)}` : present;
    this.slider.setAttribute("aria-valuetext", this.moment.textContent);
  }

  private mark({ opened, severity, summary }: BriefIncident): HTMLElement {
    const mark = h("span", { class: severity, title: prose(summary), click: () => go(movedTo(opened)) });
    mark.style.left = `${this.share(opened) * 100}%`;
    return mark;
  }

  private jumpButton(text: string, name: string, direction: 1 | -1): HTMLElement {
    return h("button", { class: "plain", "aria-label": name, title: name, click: () => this.jump(direction) }, text);
  }

  private jump(direction: 1 | -1): void {
    const from = Date.parse(this.at ?? "") || Infinity;
    const ahead = this.incidents
      .map(({ opened }) => Date.parse(opened))
      .filter((time) => (time - from) * direction > 0);
    const next = ahead.sort((a, b) => (a - b) * direction)[0];
    if (next !== undefined || direction > 0) go(movedTo(next === undefined ? undefined : new Date(next).toISOString()));
  }
}
