import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import type { Sample } from "../api/types";
import { t } from "../text";
import { timeOfDay } from "../text/times";
import type { Tone } from "./notices";

const HEIGHT = 128;
const DECIMAL = Array.from({ length: 12 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
const BINARY = Array.from({ length: 50 }, (_, power) => 2 ** power);
const SPANS_MS = [
  1,
  2,
  5,
  10,
  30,
  60,
  120,
  300,
  600,
  1800,
  3600,
  7200,
  21_600,
  43_200,
  ...DECIMAL.map((days) => days * 86_400),
].map((seconds) => seconds * 1000);

/** For each kind of quantity, the gaps that its axis may leave between labels. */
const STEPS = { number: DECIMAL, bytes: BINARY, duration: SPANS_MS };

export interface ChartSpec {
  title: string;
  unit: keyof typeof STEPS;
  format: (value: number) => string;
  lines: { label: string; field: keyof Sample; tone: Tone }[];
}

function options(
  { unit, format, lines }: ChartSpec,
  width: number,
  onHover: (index: number | null) => void,
): uPlot.Options {
  const style = getComputedStyle(document.body);
  const color = (name: string): string => style.getPropertyValue(`--${name}`).trim();
  const axis = { stroke: color("muted"), font: `11px ${style.fontFamily}`, ticks: { show: false } };
  const steps = STEPS[unit];
  // Two or three equal steps reach the top, so the highest grid line is never below the data.
  const stepFor = (max: number): number => steps.find((step) => step * 3 >= max) ?? max;
  return {
    width,
    height: HEIGHT,
    ms: 1,
    padding: [8, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, sync: { key: "overview" } },
    hooks: { setCursor: [(plot) => onHover(plot.cursor.idx ?? null)] },
    scales: { y: { range: (_, __, max) => [0, Math.max(1, Math.ceil(max / stepFor(max))) * stepFor(max)] } },
    axes: [
      {
        ...axis,
        size: 24,
        space: 72,
        grid: { show: false },
        incrs: SPANS_MS,
        values: (_, times, __, ___, step) => times.map((time) => timeOfDay(time, step < 60_000 ? "second" : "minute")),
      },
      {
        ...axis,
        size: 60,
        space: 28,
        grid: { stroke: color("line"), width: 1 },
        incrs: steps,
        values: (_, values) => values.map((value) => format(value)),
      },
    ],
    series: [
      {},
      ...lines.map(({ tone }) => ({
        stroke: color(`${tone}-mark`),
        fill: `${color(`${tone}-mark`)}14`,
        width: 1.5,
        points: { show: false },
      })),
    ],
  };
}

/** Colours and words are read once, so a new theme or language needs a new `key`. */
export function Chart({ spec, samples }: { spec: ChartSpec; samples: Sample[] }): JSX.Element {
  const canvas = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const [initial] = useState(spec);
  const [hovered, setHovered] = useState<number | null>(null);

  useLayoutEffect(() => {
    const element = canvas.current;
    if (!element) return;
    const made = (plot.current = new uPlot(options(initial, element.clientWidth, setHovered), undefined, element));
    const observer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [initial]);

  useLayoutEffect(() => {
    const column = (field: keyof Sample): number[] => samples.map((sample) => sample[field]);
    if (samples.length > 1) plot.current?.setData([column("time"), ...initial.lines.map(({ field }) => column(field))]);
  }, [initial, samples]);

  const shown = samples.at(hovered ?? -1);
  return (
    <figure class="card chart">
      <figcaption>
        <h3>{spec.title}</h3>
        {hovered !== null && shown && <time class="muted">{timeOfDay(shown.time, "second")}</time>}
      </figcaption>
      <ul class="legend">
        {spec.lines.map(({ label, field, tone }) => (
          <li key={field} class={tone}>
            {label} <strong>{shown ? spec.format(shown[field]) : "–"}</strong>
          </li>
        ))}
      </ul>
      <div class="plot" ref={canvas} aria-hidden="true" />
      {samples.length < 2 && <p class="collecting">{t.charts.collecting}</p>}
    </figure>
  );
}
