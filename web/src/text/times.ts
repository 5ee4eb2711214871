import { t } from ".";

const SECONDS_IN = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
] as const;

/** A span of time in its largest unit, or its largest two. */
export function duration(ms: number, parts: 1 | 2 = 2): string {
  if (ms > 0 && ms < 1000) return `${Math.round(ms)}${t.units.millisecond}`;
  let rest = Math.floor(ms / 1000);
  const first = SECONDS_IN.findIndex(([, seconds]) => rest >= seconds);
  if (first < 0) return `0${t.units.second}`;
  const words: string[] = [];
  for (const [unit, seconds] of SECONDS_IN.slice(first, first + parts)) {
    if (rest >= seconds) words.push(`${Math.floor(rest / seconds)}${t.units[unit]}`);
    rest %= seconds;
  }
  return words.join(" ");
}

export function relative(time: number, now: number): string {
  const distance = Math.abs(now - time);
  if (distance < 3000) return t.justNow;
  return (time < now ? t.ago : t.fromNow)(duration(distance, 1));
}

/** Local time as `2027-01-02 03:04:05.678`, which reads the same in both languages and matches most logs. */
function localTime(time: number): string {
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().replace("T", " ").slice(0, -1);
}

export function dateTime(time: number): string {
  return localTime(time).slice(0, 19);
}

export function timeOfDay(time: number, precision: "minute" | "second" | "millisecond"): string {
  return localTime(time).slice(11, { minute: 16, second: 19, millisecond: 23 }[precision]);
}
