import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { files: ["commands/src/**/*.js", "player/web/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["tests/web/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
