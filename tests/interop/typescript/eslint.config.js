import typescript from "typescript-eslint";

export default [
  { ignores: ["eslint.config.js"] },
  ...typescript.configs.strictTypeChecked,
  { languageOptions: { parserOptions: { projectService: true } } },
];
