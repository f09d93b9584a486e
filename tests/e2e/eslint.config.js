import js from "@eslint/js";
import globals from "globals";

// Paths are from the project's root.
export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  {
    files: ["tests/**/*.js", "deploy/examples/**/*.js", "bench/**/*.{js,mjs}"],
    languageOptions: { globals: globals.nodeBuiltin },
  },
  { files: ["bench/*.cjs"], languageOptions: { globals: globals.node } },
  { files: ["broker/console/*.js"], languageOptions: { globals: globals.browser } },
];
