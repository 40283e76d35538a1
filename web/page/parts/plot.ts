import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { colour, h, quiet } from "../dom";
import { amount, prose } from "../format";
import type { Scene } from "../types";

export interface Line {
  label: string;
  /** Null in a gap, which is left open. */
  values: (number | null)[];
}

export function plot(scene: Scene, title: string, times: string[], lines: Line[], unit: string): HTMLElement {
  if (lines.length === 0) return quiet("Not read in this time.");
  const box = h("div", { class: "plot", role: "group", "aria-label": title });
  const text = (value: number | null): string => (value === null ? "–" : amount(value, unit));
  scene.whenShown(() => {
    const axis = { stroke: colour("quiet"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false } };
    const clock = (time: number): string => new Date(time * 1000).toISOString();
    const days = Date.parse(times.at(-1) ?? "") - Date.parse(times[0] ?? "") > 2 * 86_400_000;
    const tick = (time: number): string =>
      days ? clock(time).slice(5, 16).replace("T", " ") : clock(time).slice(11, 16);
    const size = (): { width: number; height: number } => ({ width: box.clientWidth, height: 190 });
    const chart = new uPlot(
      {
        ...size(),
        tzDate: (time) => uPlot.tzDate(new Date(time * 1000), "Etc/UTC"),
        scales: { y: { range: (_, _least, most) => [0, most > 0 ? most * 1.1 : 1] } },
        axes: [
          { ...axis, size: 30, space: days ? 100 : 60, values: (_, ticks) => ticks.map(tick) },
          { ...axis, size: 76, values: (_, ticks) => ticks.map(text) },
        ],
        series: [
          { label: "Time", value: (_, time: number | null) => (time === null ? "–" : prose(clock(time))) },
          ...lines.map(({ label }, index) => ({
            label,
            stroke: colour(`series-${index % 4}`),
            width: 1.6,
            dash: index % 2 === 1 ? [6, 4] : undefined,
            value: (_: uPlot, value: number | null) => text(value),
          })),
        ],
      },
      [times.map((time) => Date.parse(time) / 1000), ...lines.map(({ values }) => values)],
      box,
    );
    const observer = new ResizeObserver(() => chart.setSize(size()));
    observer.observe(box);
    return () => {
      observer.disconnect();
      chart.destroy();
    };
  });
  return box;
}
