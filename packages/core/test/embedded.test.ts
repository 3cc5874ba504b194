import fs, { mkdtempSync, rmSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { openEmbedded } from "../src/db/embedded.ts";

test("the embedded database syncs each commit to disk, and its upkeep vacuums", async () => {
  const folder = mkdtempSync(join(tmpdir(), "taskherd-embedded-"));
  const { pool, upkeep, close } = await openEmbedded(folder);
  onTestFinished(() => close().then(() => rmSync(folder, { recursive: true })));
  await pool.query("create table marks (n int)");
  const fsync = vi.spyOn(fs, "fsyncSync");
  syncBuiltinESMExports();
  for (let n = 0; n < 10; n++) await pool.query("insert into marks values ($1)", [n]);
  expect(fsync).toHaveBeenCalledTimes(10);

  await pool.query("insert into marks select generate_series(1, 5000); delete from marks");
  await upkeep();
  expect((await pool.query("select pg_relation_size('marks')::int as bytes")).rows).toEqual([{ bytes: 0 }]);
});
