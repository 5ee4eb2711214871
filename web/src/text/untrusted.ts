// How applications' bytes are shown. Preact keeps them from becoming markup; this keeps them from misleading the eye.

const HIDDEN = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu;
const JSON_TOKEN = /"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s"{}[\],:]+/g;
const MAX_INDENT = 20;

/** Spells out control characters, and those that would reverse the text around them. */
export function visible(text: string): string {
  return text.replace(HIDDEN, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Lays JSON out token by token, because parsing would round 64-bit ids. Null if it is no JSON object or array. */
export function indentJson(text: string): string | null {
  try {
    if (typeof JSON.parse(text) !== "object") return null;
  } catch {
    return null;
  }
  let depth = 0;
  const newLine = (step: number): string => `\n${"  ".repeat(Math.min((depth += step), MAX_INDENT))}`;
  return Array.from(text.matchAll(JSON_TOKEN), ([token]) => {
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    if (token === ",") return token + newLine(0);
    return token === ":" ? ": " : token;
  }).join("");
}

export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}

export function hexDump(data: Uint8Array): string {
  const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, "0");
  const lines: string[] = [];
  for (let offset = 0; offset < data.length; offset += 16) {
    const row = [...data.subarray(offset, offset + 16)];
    const letters = row.map((byte) => (byte >= 0x20 && byte < 0x7f ? String.fromCharCode(byte) : ".")).join("");
    lines.push(
      `${hex(offset, 4)}  ${row
        .map((byte) => hex(byte, 2))
        .join(" ")
        .padEnd(47)}  ${letters}`,
    );
  }
  return lines.join("\n");
}
