import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync, gzipSync } from "node:zlib";
import tailwindcss from "@tailwindcss/vite";
import { defineConfig, type Plugin } from "vite";

/** Compresses once, at build time, so that the API only picks a file. */
const precompress: Plugin = {
  name: "precompress",
  writeBundle({ dir = "" }, bundle) {
    for (const name of Object.keys(bundle).filter((each) => /\.(js|css)$/.test(each))) {
      const path = join(dir, name);
      const bytes = readFileSync(path);
      writeFileSync(`${path}.gz`, gzipSync(bytes, { level: 9 }));
      writeFileSync(`${path}.br`, brotliCompressSync(bytes));
    }
  },
};

export default defineConfig({
  plugins: [tailwindcss(), precompress],
  build: {
    // The content security policy allows no data: URLs.
    assetsInlineLimit: 0,
    // A library's "use client" is meant for server rendering, of which there is none.
    rolldownOptions: { onwarn: (warning, warn) => warning.code === "MODULE_LEVEL_DIRECTIVE" || warn(warning) },
  },
  server: { proxy: { "/v1": process.env.TASKHERD_URL ?? "http://127.0.0.1:7373" } },
});
