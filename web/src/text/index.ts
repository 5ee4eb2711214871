import { language } from "../state/preferences";
import { en, type Words } from "./en";
import { zh } from "./zh";

const translations = { en, zh };

/** The words of the chosen language. Read it while rendering, never at the top of a module. */
export let t: Words = translations[language.value];
language.subscribe((chosen) => (t = translations[chosen]));
