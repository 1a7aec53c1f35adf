import assert from "node:assert/strict";
import { test } from "node:test";

import { checkVersion } from "../src/support.js";

test("only the series that the plugin knows is served", () => {
  for (const known of ["2026.9.5", "2026.9.6-1", "2026.9.12"]) checkVersion("OpenClaw", known);
  for (const other of ["2026.9.4", "2026.10.1", "2027.9.5", "2026.9.7-beta.1", "unknown"]) {
    assert.throws(() => checkVersion("OpenClaw", other), new RegExp(`OpenClaw is ${other}`));
  }
});
