import { path, type Query } from "./path";
import type { Page } from "./types";

export const LARGEST_PAGE = 1000;
const TIMEOUT_MS = 20_000;
const MAX_REQUESTS_TO_FILL_A_PAGE = 10;

export class ApiError extends Error {
  constructor(
    /** The HTTP status, or 0 when no answer came. */
    readonly status: number,
    message: string,
    readonly field?: string,
  ) {
    super(message);
  }
}

export function asApiError(error: unknown): ApiError {
  return error instanceof ApiError ? error : new ApiError(500, String(error));
}

/** Beside the page, so a proxy may add a prefix; and without the page's `user:password@`, which fetch refuses. */
export function apiUrl(target: string): string {
  return new URL(`api/v1/${target}`, location.origin + location.pathname).href;
}

async function request<T>(target: string, options: RequestInit): Promise<T> {
  let response: Response;
  let text: string;
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    response = await fetch(apiUrl(target), { ...options, cache: "no-store", redirect: "manual", signal });
    text = await response.text();
  } catch {
    throw new ApiError(0, "");
  }
  // The leader is another origin, which this page may not ask.
  if (response.type === "opaqueredirect") throw new ApiError(307, "");
  if (response.ok) return JSON.parse(text) as T;
  // A proxy in front of the broker answers in its own format.
  if (!response.headers.get("Content-Type")?.includes("json")) throw new ApiError(response.status, response.statusText);
  const { error } = JSON.parse(text) as { error: { message: string; field?: string | null } };
  throw new ApiError(response.status, error.message, error.field ?? undefined);
}

export function get<T>(target: string): Promise<T> {
  return request(target, {});
}

export function change<T>(method: "POST" | "PUT" | "DELETE", target: string, body?: object): Promise<T> {
  return request(target, {
    method,
    headers: { "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  });
}

/** Up to `limit` items. The broker bounds the work of one request, so a filtered page may take several. */
export async function list<T>(collection: string, query: Query, limit: number, signal?: AbortSignal): Promise<Page<T>> {
  const items: T[] = [];
  let cursor = query.cursor;
  for (let requests = 1; ; requests++) {
    signal?.throwIfAborted();
    const page = await get<Page<T>>(path([collection], { ...query, cursor, limit: limit - items.length }));
    items.push(...page.items);
    const enough = items.length >= limit || (items.length > 0 && requests >= MAX_REQUESTS_TO_FILL_A_PAGE);
    if (page.next === null || enough) return { items, next: page.next };
    cursor = page.next;
  }
}
