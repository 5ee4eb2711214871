import type { Status } from "../api/types";
import { t } from "../text";

export function connectAdvice({ advertisedHost, nameServerPort }: Status): string {
  return t.overview.welcomeAdvice(`${advertisedHost ?? location.hostname}:${nameServerPort}`);
}
