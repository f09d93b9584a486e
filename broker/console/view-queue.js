// One queue: its depth, its first messages, and moving dead letters back.
import { sqs, trestle } from "./api.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { compact, count, nameOf, rate } from "./format.js";
import { fromMetrics, metrics, resourcesThat } from "./metrics.js";
import { resourceLink } from "./resources.js";
import { act, button, confirmed, facts, heading, note, outcome } from "./widgets.js";
import { panel, show, success, table, traceLink } from "./widgets.js";

const PEEKED_MESSAGES = 10;

/** @param {string} arn */
async function peek(arn) {
  const name = { QueueName: nameOf(arn), QueueOwnerAWSAccountId: arn.split(":")[4] };
  const { QueueUrl } = await sqs("GetQueueUrl", name);
  const request = { QueueUrl, MaxNumberOfMessages: PEEKED_MESSAGES };
  /** @type {{Messages?: {MessageId: string, Body: string}[]}} */
  const { Messages = [] } = await trestle("PeekMessages", request);
  return table(
    Messages,
    ({ MessageId }) => MessageId,
    {
      Message: ({ MessageId }) => traceLink(MessageId),
      Body: ({ Body }) => h("p", "gist long clip mono muted", Body.slice(0, 300)),
    },
    "None is waiting.",
  );
}

/** @type {import("./route.js").View} */
export function queueView(root, { arn = "" }, signal) {
  const [result, messages] = [outcome(), h("div")];
  const load = () => show(messages, () => peek(arn));
  const moveBack = () =>
    act(result, async () => {
      const question = "Move every message back to the queue that it came from?";
      if (!(await confirmed("Redrive", question))) return undefined;
      await sqs("StartMessageMoveTask", { SourceArn: arn });
      return success("The messages are on their way back.");
    });

  function summary() {
    const queue = metrics.resources.get(arn);
    if (!queue) return note("This account has no such queue.");
    const feeders = resourcesThat(({ DeadLetterArn }) => DeadLetterArn === arn);
    const names = feeders.map(({ Arn, Name }) => resourceLink(Arn, Name));
    return h(
      "div",
      "charts",
      panel(
        "Messages",
        facts({
          Waiting: count(queue.VisibleMessages),
          "In flight": count(queue.InFlightMessages),
          Delayed: count(queue.DelayedMessages),
          "Dead letters to": queue.DeadLetterArn && resourceLink(queue.DeadLetterArn),
          "Dead letters of": names.length > 0 && h("span", "links", names),
        }),
        feeders.some(({ Kind }) => Kind === "QUEUE") &&
          h("div", "actions", button("Redrive", moveBack, "primary")),
      ),
      chart("Traffic", queue.history, rate, { name: "sent", of: "published", tone: "busy" }),
      chart("Depth", queue.history, compact, { name: "waiting", of: "lag", tone: "busy" }),
    );
  }

  root.append(
    heading(nameOf(arn), arn, button("Refresh", load)),
    result,
    fromMetrics(signal, summary).element,
    panel("First in line", messages),
  );
  load();
}
