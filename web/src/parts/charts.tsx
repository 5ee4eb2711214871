import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { get } from "../api/client";
import { path } from "../api/path";
import type { Sample } from "../api/types";
import { LIVE_MS, usePolled } from "../state/polling";
import { language, theme } from "../state/preferences";
import { t } from "../text";
import { bytes, compact } from "../text/numbers";
import { duration } from "../text/times";
import { Chart, type ChartSpec } from "../ui/chart";

const WINDOW_MS = 15 * 60_000;
const NO_SAMPLES: Sample[] = [];

function specs(): ChartSpec[] {
  const {
    charts,
    overview,
    transactions: { states },
  } = t;
  const line = (label: string, field: keyof Sample, tone: ChartSpec["lines"][number]["tone"] = "info") => ({
    label,
    field,
    tone,
  });
  const numbers = (title: string, ...lines: ChartSpec["lines"]): ChartSpec => ({
    title,
    unit: "number",
    format: compact,
    lines,
  });
  return [
    numbers(
      charts.messages,
      line(charts.published, "publishedPerSecond"),
      line(charts.delivered, "deliveredPerSecond", "good"),
    ),
    numbers(
      charts.verdicts,
      line(states.committed, "committedPerSecond", "good"),
      line(states.rolledBack, "rolledBackPerSecond", "neutral"),
    ),
    numbers(charts.pending, line(states.pending, "pending")),
    { title: charts.oldest, unit: "duration", format: duration, lines: [line(charts.age, "oldestPendingAgeMs")] },
    numbers(
      charts.checks,
      line(charts.asked, "checksPerSecond"),
      line(overview.conflicts, "conflictsPerSecond", "warning"),
    ),
    numbers(
      charts.stuck,
      line(states.parked, "parked", "bad"),
      line(t.sections["dead-letters"], "deadLetters", "warning"),
    ),
    numbers(overview.lag, line(charts.unconsumed, "lag")),
    { title: overview.disk, unit: "bytes", format: bytes, lines: [line(charts.used, "diskUsedBytes")] },
  ];
}

/** Asks only for the samples that it does not have yet. */
function useHistory(): Sample[] {
  const known = useRef(NO_SAMPLES);
  const load = async (): Promise<Sample[]> => {
    const before = known.current;
    const { samples } = await get<{ samples: Sample[] }>(path(["history"], { since: before.at(-1)?.time }));
    const newest = samples.at(-1);
    return newest
      ? (known.current = [...before, ...samples].filter(({ time }) => time > newest.time - WINDOW_MS))
      : before;
  };
  return usePolled("history", load, LIVE_MS).data ?? NO_SAMPLES;
}

export function Charts(): JSX.Element {
  const samples = useHistory();
  return (
    <section class="charts" aria-label={t.charts.title}>
      {specs().map((spec) => (
        <Chart key={`${spec.title} ${theme.value} ${language.value}`} spec={spec} samples={samples} />
      ))}
    </section>
  );
}
