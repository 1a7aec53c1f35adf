import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error" } },
  { files: ["openclaw/**"], languageOptions: { globals: globals.node } },
  { files: ["src/web/page/**"], languageOptions: { globals: globals.browser } },
];
