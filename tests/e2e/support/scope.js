// Clean-up. A scope is a test's context `t`, or what suiteScope() returns.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";

export const inProject = (path) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));

const deferred = new WeakMap();

async function unwind(steps) {
  const errors = [];
  for (const step of steps.reverse()) {
    try {
      await step();
    } catch (error) {
      errors.push(error);
    }
  }
  if (errors.length > 0) throw errors[0];
}

/**
 * Runs `step` when the scope ends, last in first out. Unlike `t.after`, a step that throws does not
 * cancel the others, so a failed test leaves no process behind.
 */
export function defer(scope, step) {
  if (!deferred.has(scope)) {
    deferred.set(scope, []);
    scope.after(() => unwind(deferred.get(scope)));
  }
  deferred.get(scope).push(step);
}

/** A scope that ends with the enclosing describe(). Call it in the body, not in a hook. */
export function suiteScope() {
  const scope = {};
  deferred.set(scope, []);
  after(() => unwind(deferred.get(scope)));
  return scope;
}

/** An empty folder that is removed when the scope ends. */
export function temporaryFolder(scope) {
  const folder = mkdtempSync(join(tmpdir(), "trestle-e2e-"));
  defer(scope, () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
