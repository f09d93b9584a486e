"""Ships the orders in a queue. Run several for more speed; a FIFO queue keeps each group in order.

    python3 worker.py QUEUE_NAME
"""
import json
import sys

import boto3
from botocore.config import Config


def ship(order: dict[str, str]) -> None:
    """It may run twice for one order, if the worker dies before the delete."""
    print("shipped", order["id"], flush=True)


sqs = boto3.client("sqs", config=Config(retries={"mode": "standard", "total_max_attempts": 10}))
url = sqs.get_queue_url(QueueName=sys.argv[1])["QueueUrl"]

while True:
    for message in sqs.receive_message(QueueUrl=url, WaitTimeSeconds=20).get("Messages", []):
        try:
            ship(json.loads(message["Body"])["detail"])
        except Exception as error:
            # It comes back after the visibility timeout, until a redrive policy takes it away.
            print(f"failed {message['MessageId']}: {error!r}", file=sys.stderr)
        else:
            sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
