import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  base: "./",
  plugins: [react()],
  logLevel: "warn",
  worker: { format: "es" },
  builder: {},
  environments: {
    client: {
      build: {
        outDir: "../dist/console",
        emptyOutDir: true,
        assetsInlineLimit: 0,
        license: { fileName: "licenses.md" },
      },
    },
    // One script and one style sheet, with the font inside, for `plan --html` to put into its file.
    planPage: {
      consumer: "client",
      build: {
        outDir: "../dist/console/plan-page",
        emptyOutDir: true,
        copyPublicDir: false,
        cssCodeSplit: false,
        assetsInlineLimit: Number.POSITIVE_INFINITY,
        rolldownOptions: {
          input: "src/plan-page.tsx",
          output: {
            format: "iife",
            entryFileNames: "page.js",
            assetFileNames: "page[extname]",
            comments: { legal: true },
          },
        },
      },
    },
  },
});
