import type { JSX } from "preact";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z";

/** Strokes on a grid of 16 by 16. */
const STROKES = {
  overview: "M1.5 8.5h3l2-5.5 3 10 2-4.5h3",
  transactions: "M2.5 5h11M11 2.5 13.5 5 11 7.5M13.5 11h-11M5 8.5 2.5 11 5 13.5",
  messages: "M2 3.5h12v9H2zM2.5 4.5 8 9l5.5-4.5",
  "dead-letters": "M2 9l1.75-6h8.5L14 9v4H2zM2 9h3.5l1 1.75h3l1-1.75H14",
  topics: "M8 2l6 3-6 3-6-3zM2 8l6 3 6-3M2 11l6 3 6-3",
  groups:
    "M6 3a2.25 2.25 0 1 0 0 4.5A2.25 2.25 0 0 0 6 3zM1.75 13.25a4.25 3.5 0 0 1 8.5 0M10.5 3.25a2.1 2.1 0 0 1 0 4M12 10a3.6 3.6 0 0 1 2.25 3.25",
  clients: "M2 3h12v8H2zM5.5 13.75h5M8 11v2.5",
  cluster: "M2 2.5h12V7H2zM2 9h12v4.5H2zM4.5 4.75h.01M4.5 11.25h.01",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5 14 14",
  light:
    "M8 5.25a2.75 2.75 0 1 0 0 5.5 2.75 2.75 0 0 0 0-5.5zM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  dark: "M13.5 9.5a5.75 5.75 0 1 1-7-7 5 5 0 0 0 7 7z",
  keyboard: "M1.5 4h13v8h-13zM4.25 6.75h.01M6.75 6.75h.01M9.25 6.75h.01M11.75 6.75h.01M5.5 9.5h5",
  copy: "M5.5 5.5h8v8h-8zM10.5 3v-.5h-8v8H3",
  tick: "M3 8.5l3.25 3.25L13 4.5",
  close: "M4 4l8 8M12 4l-8 8",
  plus: "M8 3v10M3 8h10",
  onward: "M3 8h10M9.25 4.25 13 8l-3.75 3.75",
  download: "M8 2.5v8M4.75 7.25 8 10.5l3.25-3.25M3 13.5h10",
  good: `${RING}M5.25 8.25l2 2 3.5-4`,
  info: `${RING}M8 4.75V8l2.25 1.5`,
  neutral: `${RING}M5.5 8h5`,
  warning: "M8 2.25 14.5 13.5h-13zM8 6.5v3M8 11.5h.01",
  bad: `${RING}M8 4.75V8.5M8 11h.01`,
};

export type IconName = keyof typeof STROKES;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={STROKES[name]} />
    </svg>
  );
}
