// Ships the orders in a queue. Run several for more speed; a FIFO queue keeps each group in order.
//   node worker.js QUEUE_NAME
import { SQS } from "@aws-sdk/client-sqs";

/**
 * It may run twice for one order, if the worker dies before the delete.
 * @param {{ id: string }} order
 */
async function ship(order) {
  console.log("shipped", order.id);
}

const sqs = new SQS({ maxAttempts: 10 });
const { QueueUrl } = await sqs.getQueueUrl({ QueueName: process.argv[2] });

for (;;) {
  const { Messages = [] } = await sqs.receiveMessage({ QueueUrl, WaitTimeSeconds: 20 });
  for (const { Body = "", MessageId, ReceiptHandle } of Messages) {
    try {
      await ship(JSON.parse(Body).detail);
    } catch (error) {
      // It comes back after the visibility timeout, until a redrive policy takes it away.
      console.error(`failed ${MessageId}: ${error}`);
      continue;
    }
    await sqs.deleteMessage({ QueueUrl, ReceiptHandle });
  }
}
