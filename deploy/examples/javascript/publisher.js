// Publishes orders, such as {"id": "o-1", "customer": "alice"}, one from each line of its input.
//   node publisher.js BUS_ARN < orders.jsonl
import { createInterface } from "node:readline";
import { EventBridgeV2 } from "@aws-sdk/client-eventbridgev2";

const events = new EventBridgeV2({ maxAttempts: 10 });

for await (const line of createInterface({ input: process.stdin })) {
  if (!line.trim()) continue;
  /** @type {{ id: string, customer: string }} */
  const order = JSON.parse(line);
  const { Entries = [] } = await events.putEvents({
    EventBusArn: process.argv[2],
    Entries: [
      {
        Source: "shop",
        DetailType: "OrderPlaced",
        Detail: line,
        // The group keeps a customer's orders in order, and the id makes a retry safe.
        SystemMetadata: { EventGroupId: order.customer, DeduplicationId: order.id },
      },
    ],
  });
  // An entry can fail within a reply that succeeds.
  const [{ ErrorCode, ErrorMessage, SuccessCode, EventId }] = Entries;
  if (ErrorCode) throw new Error(`${order.id}: ${ErrorCode}: ${ErrorMessage}`);
  console.log(order.id, SuccessCode, EventId);
}
