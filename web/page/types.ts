// The parts of the HTTP API's answers that the page reads. docs/api.md describes them.

export const statuses = ["failed", "flapping", "degraded", "unknown", "disabled", "healthy"] as const;
export type Status = (typeof statuses)[number];
export type Counts = Record<Status, number>;

export interface List<Item> {
  items: Item[];
  next: string | null;
}

export interface End {
  device: string;
  name: string;
  port: string;
  label?: string;
  serial?: string;
}

export interface Finding {
  code: string;
  text: string;
}

export interface Link {
  id: string;
  fabric: string;
  a: End;
  b: End | null;
  width: number | null;
  speed: string | null;
  gbps: number | null;
  expected_gbps: number | null;
  status: Status;
  since: string;
  reasons: Finding[];
  notes: Finding[];
}

export interface Device {
  id: string;
  kind: string;
  name: string | null;
  host: string | null;
  model: string | null;
  seen: boolean;
}

export interface Incident {
  id: string;
  kind: string;
  state: string;
  subject: string;
  opened: string;
  recovered: string | null;
  summary: string;
  action: string;
  severity: Status;
  jobs: string[];
}

export interface Happening {
  time: string;
  text: string;
  link?: string | null;
}

export interface Overview extends Counts {
  time: string | null;
  at: string | null;
  now: string;
  history_begins: string | null;
  verdict: string;
  simulated: boolean;
  problems: { code: string; text: string }[];
  links: number;
  open_incidents: number;
  fabrics: Record<string, Counts>;
  incidents: Incident[];
  events: Happening[];
  unseen: {
    unread: number;
    not_monitored: number;
    counters_unread: number;
    saturated: number;
    source_count: number;
    sources: { source: string; time: string; stale: boolean; failures: Finding[] }[];
  };
}

/** What `show` adds to a device or a host. */
export interface Surroundings {
  links: Link[];
  incidents: Incident[];
  events: Happening[];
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
