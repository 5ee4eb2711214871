export type Query = Record<string, string | number | null | undefined>;

/** A path with its segments escaped and its empty parameters left out. It serves both the API and the routes. */
export function path(segments: string[], query: Query = {}): string {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== null && value !== undefined && value !== "") parameters.set(name, String(value));
  }
  const search = parameters.toString();
  return segments.map(encodeURIComponent).join("/") + (search && `?${search}`);
}
