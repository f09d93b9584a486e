import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createBus, missingArn, range } from "./support/bus.js";
import { sharedDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { createRoute, subscribeWebhook } from "./support/route.js";

const manyTags = (count) => Object.fromEntries(range(count).map((n) => [`key-${n}`, `${n}`]));

describe("tags", { concurrency: true }, () => {
  const daemon = sharedDaemon();
  const tag = (ResourceArn, Tags) => daemon.client.tagResource({ ResourceArn, Tags });
  const untag = (ResourceArn, TagKeys) => daemon.client.untagResource({ ResourceArn, TagKeys });
  const tagsOf = async (ResourceArn) =>
    (await daemon.client.listTagsForResource({ ResourceArn })).Tags;

  const creators = {
    bus: (t, Tags) => createBus(daemon, { Tags }),
    subscriber: async (t, Tags) => (await createRoute(t, daemon, { Tags })).subscriber,
  };
  for (const [kind, create] of Object.entries(creators)) {
    it(`of a ${kind} are set at creation, added, overwritten and removed`, async (t) => {
      const arn = await create(t, { team: "shop", stage: "test" });
      assert.deepEqual(await tagsOf(arn), { team: "shop", stage: "test" });

      await tag(arn, { stage: "live", Team: "", "größe 📦": "a\nb" });
      assert.deepEqual(await tagsOf(arn), {
        team: "shop",
        stage: "live",
        Team: "",
        "größe 📦": "a\nb",
      });

      await untag(arn, ["team", "größe 📦", "never-set", "team"]);
      assert.deepEqual(await tagsOf(arn), { stage: "live", Team: "" });
    });

    it(`of a ${kind} number at most 50`, async (t) => {
      await refused(create(t, manyTags(51)), "LimitExceeded", /50/);

      const arn = await create(t, manyTags(50));
      await tag(arn, { "key-0": "overwritten" });
      await refused(tag(arn, { "key-1": "refused", extra: "" }), "LimitExceeded", /50/);
      assert.deepEqual(await tagsOf(arn), { ...manyTags(50), "key-0": "overwritten" });
    });

    it(`of a ${kind} cannot start with aws:`, async (t) => {
      const arn = await create(t);
      await refused(create(t, { "aws:owner": "me" }), "InvalidInput", /aws:/);
      await refused(tag(arn, { fine: "", "aws:owner": "me" }), "InvalidInput", /aws:/);
      await refused(untag(arn, ["aws:owner"]), "InvalidInput", /aws:/);
      assert.deepEqual(await tagsOf(arn), {});
    });

    it(`of a missing ${kind} are not found`, async (t) => {
      const arn = missingArn(await create(t));
      await refused(tag(arn, { a: "b" }), "ResourceNotFound");
      await refused(untag(arn, ["a"]), "ResourceNotFound");
      await refused(tagsOf(arn), "ResourceNotFound");
    });
  }

  it("are not inherited", async (t) => {
    const bus = await createBus(daemon, { Tags: { team: "shop" } });
    assert.deepEqual(await tagsOf((await subscribeWebhook(t, daemon, bus)).subscriber), {});
  });

  it("meet the model's constraints", async () => {
    const bus = await createBus(daemon);
    await refused(tag(bus, {}), "InvalidInput", /at 'tags' .* greater than or equal to 1$/);
    await refused(untag(bus, []), "InvalidInput", /at 'tagKeys' .* greater than or equal to 1$/);
    await refused(tag(bus, { " padded": "" }), "InvalidInput", /regular expression/);
    await refused(tag(bus, { ["k".repeat(129)]: "" }), "InvalidInput", /equal to 128$/);
    await refused(tag(bus, { key: "v".repeat(257) }), "InvalidInput", /equal to 256$/);
  });
});
