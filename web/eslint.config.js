import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  js.configs.recommended,
  ...typescript.configs.recommendedTypeChecked.map((config) => ({ ...config, files: ["src/**/*.{ts,tsx}"] })),
  {
    files: ["src/**/*.{ts,tsx}"],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { "react-hooks": hooks },
    rules: {
      ...hooks.configs.recommended.rules,
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "no-restricted-syntax": [
        "error",
        {
          selector: "JSXAttribute[name.name='dangerouslySetInnerHTML'], MemberExpression[property.name='innerHTML']",
          message: "Applications' text must stay text.",
        },
      ],
    },
  },
  // The type of every phrase is inferred from the English one.
  { files: ["src/text/en.ts"], rules: { "@typescript-eslint/explicit-module-boundary-types": "off" } },
  // The example and the driver of the Node.js client, which scripts/lint checks from the repository's root.
  {
    files: ["examples/**/*.js", "tests/clients/**/*.js"],
    languageOptions: { sourceType: "commonjs", globals: globals.node },
  },
  // Tests hand functions to the browser to run.
  {
    files: ["test/**/*.js"],
    languageOptions: { globals: { ...globals.node, document: "readonly", getComputedStyle: "readonly" } },
  },
];
