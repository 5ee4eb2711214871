import { t } from ".";
import { asApiError } from "../api/client";
import { visible } from "./untrusted";

/** A headline in the reader's language, and the broker's own words. */
export function explain(cause: unknown): { title: string; detail: string } {
  const { status, message } = asApiError(cause);
  return { title: t.errors[status] ?? t.unexpectedError, detail: status === 0 ? t.noAnswerAdvice : visible(message) };
}
