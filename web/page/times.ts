// An address holds only absolute times, so that it shows a colleague the same.
import { amended, here } from "./address";
import { ask, Refusal } from "./api";

const names = ["at", "since", "until"] as const;

export function isAbsolute(time: string): boolean {
  return /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$/.test(time);
}

function inWholeSeconds(time: string): string {
  return new Date(Math.ceil(Date.parse(time) / 1000) * 1000).toISOString().replace(".000", "");
}

/** This view at another moment, or now. Its period keeps its length, and ends then. */
export function movedTo(at: string | undefined): string {
  const { since = "", until = "" } = here().query;
  const seconds = Math.max(Math.round((Date.parse(until) - Date.parse(since)) / 1000), 1);
  const isFixed = isAbsolute(since) && isAbsolute(until);
  return amended({ at, since: isFixed ? `${seconds}s` : since, until: undefined });
}

/** The address with its times read by the server. Nothing if it is right as it is. */
export async function withAbsoluteTimes(): Promise<string | undefined> {
  const { at, since, until } = here().query;
  const typed = { at, since, until };
  const isOpenEnded = Boolean(since) && !until;
  if (!isOpenEnded && names.every((name) => !typed[name] || isAbsolute(typed[name]))) return undefined;
  try {
    const read = await ask("times", typed);
    const settled = names.map((name) => {
      const time = read[name] ?? (name === "until" && isOpenEnded ? (read.at ?? read.now) : undefined);
      return [name, typed[name] && isAbsolute(typed[name]) ? typed[name] : time && inWholeSeconds(time)] as const;
    });
    return amended(Object.fromEntries(settled));
  } catch (error) {
    // The view gets the same refusal, and shows it beside its form.
    if (error instanceof Refusal && error.status === 400) return undefined;
    throw error;
  }
}
