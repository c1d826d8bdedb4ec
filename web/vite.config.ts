import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  base: "./",
  plugins: [react()],
  logLevel: "warn",
  build: { outDir: "../dist/console", emptyOutDir: true, assetsInlineLimit: 0 },
});
