// Bundles the extension and its panel into dist/.
import { copyFile, rm } from "node:fs/promises";
import { build } from "esbuild";

await rm("dist", { recursive: true, force: true });
const shared = { bundle: true, minify: true, outdir: "dist", logLevel: "warning" };
await Promise.all([
  build({ ...shared, entryPoints: ["src/extension.ts"], platform: "node", target: "node20", external: ["vscode"] }),
  build({ ...shared, entryPoints: { panel: "webview/main.tsx" }, target: "es2023", loader: { ".ttf": "file" }, assetNames: "[name]" }),
]);
await copyFile("../../LICENSE", "dist/LICENSE.txt");
