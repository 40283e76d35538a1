import type { Link, LinkEnd } from "./answers";

export function number(value: number): string {
  return value.toLocaleString("en", { maximumFractionDigits: 3 });
}

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${number(count)} ${count === 1 ? noun : plural}`;
}

/** The first few. */
export function someOf(names: string[]): string {
  const most = 8;
  return names.slice(0, most).join(", ") + (names.length > most ? " and more" : "");
}

/** "12.5 G" and then the unit. */
export function amount(value: number, unit: string): string {
  const power = Math.min(Math.max(Math.floor(Math.log10(value) / 3), 0), 5);
  return `${Number((value / 1000 ** power).toPrecision(3))} ${" kMGTP".charAt(power).trim()}${unit}`;
}

/** Times stay in UTC, as in alerts and on the command line, so that a ticket means one moment to everyone. */
export function prose(text: string): string {
  return text.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g, (time) => {
    // Rounded up, as on the command line.
    const second = new Date(Math.ceil(Date.parse(time) / 1000) * 1000);
    return isNaN(second.getTime()) ? time : `${second.toISOString().slice(0, 19).replace("T", "\u00a0")}\u00a0UTC`;
  });
}

export function bits(bytesPerSecond: number | null): string {
  return bytesPerSecond === null ? "not read" : amount(bytesPerSecond * 8, "b/s");
}

export function share(part: number | null): string {
  return part === null ? "not known" : `${Math.round(part * 100)}%`;
}

export function span(from: string, until: string): string {
  return length(Math.max(Date.parse(until) - Date.parse(from), 0) / 1000);
}

export function length(seconds: number): string {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

/** For sorting, with "gpu9" before "gpu10". */
export function inOrder(a: string, b: string): number {
  return a.localeCompare(b, "en", { numeric: true });
}

/** "wrong_peer" as "wrong peer". */
export function words(code: string): string {
  return code.replaceAll("_", " ");
}

export const fabrics: Record<string, string> = {
  infiniband: "InfiniBand",
  nvlink: "NVLink",
  xelink: "Xe Link",
  xgmi: "xGMI",
  pcie: "PCIe",
  ethernet: "Ethernet",
} satisfies Record<Link["fabric"], string>;

export const gpuFabrics = ["nvlink", "xelink", "xgmi"];

export function fabricName(fabric: string): string {
  return fabrics[fabric] ?? fabric;
}

export function endName(end: LinkEnd | null): string {
  return end ? `${end.name}/${end.port}${end.has_namesake ? ` (${end.device})` : ""}` : "an unnamed end";
}

export function linkName(link: Pick<Link, "a" | "b">): string {
  return `${endName(link.a)} – ${endName(link.b)}`;
}

export function rate(link: Link): string {
  if (link.gbps === null) return "no rate";
  return [
    link.fabric !== "ethernet" && link.width && `${link.width}x`,
    !link.speed?.endsWith("/s") && link.speed,
    `${number(Math.round(link.gbps))} Gb/s`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** Its reasons, or else its notes. */
export function why(link: Link): string {
  return prose((link.reasons.length > 0 ? link.reasons : link.notes).map(({ text }) => text).join("; "));
}
