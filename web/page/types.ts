import type { Link, Overview } from "./answers";

export type Status = Link["status"];
export const statuses: Status[] = ["failed", "flapping", "degraded", "unknown", "disabled", "healthy"];

/** An event, or a line of a timeline. */
export interface Happening {
  time: string;
  text: string;
  link?: string | null;
}

export interface Scene {
  /** The part of the address after the view's name. */
  id: string;
  query: Record<string, string | undefined>;
  overview: Overview;
  /** What stays on show if the view then fails, so that a mistyped form can be put right. */
  keep(head: Node[]): void;
  /** Runs once the view is in the document. What it returns runs when the view leaves. */
  whenShown(start: () => () => void): void;
}

export interface Shown {
  title: string;
  body: Node[];
  /** For a view that is not to be drawn anew when the fabric changes. */
  update?: () => Promise<void>;
}
