import { readFileSync } from "node:fs";

import js from "@eslint/js";
import globals from "globals";

/** A script that starts with `// @ts-check` gets the type checker, and so all of the linter's rules too. */
const isChecked = (path) => path.endsWith(".js") && readFileSync(path, "utf8").startsWith("// @ts-check");

// `report/pages/scripts.py` joins the modules into one script, and knows no other forms than these.
const unjoinable = [
  "ImportDefaultSpecifier",
  "ImportNamespaceSpecifier",
  "ImportExpression",
  "ExportDefaultDeclaration",
  "ExportAllDeclaration",
  "ExportSpecifier",
  "ExportNamedDeclaration > VariableDeclaration[kind!='const']",
  "ExportNamedDeclaration > VariableDeclaration > VariableDeclarator[id.type!='Identifier']",
];
const message = 'Write `import { a } from "./b.js";`, and put `export` before a function, a class or one constant.';

export default [
  { files: [isChecked], rules: { ...js.configs.recommended.rules, eqeqeq: "error", "prefer-const": "error" } },
  {
    files: ["src/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-undef": "error",
      "no-restricted-syntax": ["error", ...unjoinable.map((selector) => ({ selector, message }))],
    },
  },
];
