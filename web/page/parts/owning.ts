// Who has an incident, and what people have said of it.
import { go } from "../address";
import type { IncidentNote, ShownIncident } from "../answers";
import { change, keepName, ownName, type Parameters } from "../api";
import { card, type Child, h, list } from "../dom";
import { prose } from "../format";
import { button, field, form } from "./forms";

function noteRow({ time, user, act, owner, text, by_owner }: IncidentNote): Child {
  const took = by_owner ? `${owner ?? ""} took it. ` : `It went to ${owner ?? ""}. `;
  const deed = { took, released: "It was given up. ", noted: "" }[act];
  return [h("small", {}, `${prose(time)}, by ${user}`), deed && h("strong", {}, deed), text];
}

const drafts = new Map<string, string>(); // by incident, so that no other button wipes a note

function controls({ id, owner }: ShownIncident): Child {
  const name = field("Your name", "name", "", {
    required: true,
    value: ownName(),
    maxlength: "60",
    autocomplete: "name",
  });
  // At once, since a silence is signed with it too, and its redraw would wipe it.
  for (const input of name.querySelectorAll("input"))
    input.addEventListener("input", () => keepName(input.value.trim()));
  const signer = (): string => {
    const input = name.querySelector("input");
    if (!input?.value.trim()) throw new Error("Give your name first.");
    return input.value.trim();
  };
  const send = async (verb: string, body: Parameters = {}): Promise<void> => {
    keepName(signer());
    const text = drafts.get(id)?.trim();
    await change("POST", `incidents/${id}/${verb}`, { ...body, [verb === "notes" ? "text" : "note"]: text });
    drafts.delete(id);
    go();
  };
  const note = field("Note", "text", "", { value: "", required: owner !== null, maxlength: "1000" });
  for (const input of note.querySelectorAll("input")) {
    input.value = drafts.get(id) ?? "";
    input.addEventListener("input", () => drafts.set(id, input.value));
  }
  const to = field("Hand it to", "to", "a person or a team", { required: true, value: "" });
  return [
    form(owner === null ? "I am on it" : "Add the note", [name, note], () => send(owner === null ? "ack" : "notes")),
    h(
      "div",
      { class: "spread" },
      form("Assign", [to], (values) => send("assign", values)),
      owner !== null && owner !== ownName() && button("Take it over", () => send("assign", { to: signer() })),
      owner !== null && button("Give it up", () => send("unack")),
    ),
  ];
}

export function owningCard(incident: ShownIncident, isPresent: boolean): Child {
  const { owner, taken, notes } = incident;
  return (
    (isPresent || notes.length > 0) &&
    card(
      owner === null ? "Nobody has taken it" : `${owner} has had it since ${prose(taken ?? "")}`,
      isPresent && controls(incident),
      notes.length > 0 && list(notes.toReversed().map(noteRow), ""),
    )
  );
}
