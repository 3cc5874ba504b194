// Checks every manifest against Kubernetes's and KEDA's schemas, and against their types, which also catch unknown fields.
import assert from "node:assert";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { parseAllDocuments } from "yaml";

const manifests = ["../kubernetes", "../kubernetes-shared-volume"].flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => name !== "kustomization.yaml")
    .flatMap((name) => parseAllDocuments(readFileSync(`${folder}/${name}`, "utf8")).map((document) => document.toJS())),
);
assert(manifests.length > 0);

const typed = [];
for (const { apiVersion, kind, ...manifest } of manifests) {
  const module = `${apiVersion.startsWith("keda.") ? "@kubernetes-models/keda" : "kubernetes-models"}/${apiVersion}/${kind}`;
  new (await import(module))[kind](manifest).validate();
  typed.push(`new (await import("${module}")).${kind}(${JSON.stringify(manifest)});`);
}
writeFileSync("node_modules/manifests.mts", typed.join("\n"));
const options = ["--ignoreConfig", "--noEmit", "--skipLibCheck", "--module", "nodenext"];
execFileSync("../../node_modules/.bin/tsc", [...options, "node_modules/manifests.mts"], { stdio: "inherit" });
console.log(`${manifests.length} manifests fit their schemas.`);
