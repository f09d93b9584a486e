"""Publishes orders, such as {"id": "o-1", "customer": "alice"}, one from each line of its input.

    python3 publisher.py BUS_ARN < orders.jsonl
"""
import json
import sys

import boto3
from botocore.config import Config

events = boto3.client("eventbridgev2", config=Config(retries={"mode": "standard",
                                                              "total_max_attempts": 10}))


def publish(bus: str, order: dict[str, str]) -> None:
    [result] = events.put_events(EventBusArn=bus, Entries=[{
        "Source": "shop",
        "DetailType": "OrderPlaced",
        "Detail": json.dumps(order),
        # The group keeps a customer's orders in order, and the id makes a retry safe.
        "SystemMetadata": {"EventGroupId": order["customer"], "DeduplicationId": order["id"]},
    }])["Entries"]
    # An entry can fail within a reply that succeeds.
    if "ErrorCode" in result:
        sys.exit(f"{order['id']}: {result['ErrorCode']}: {result['ErrorMessage']}")
    print(order["id"], result["SuccessCode"], result["EventId"])


for line in sys.stdin:
    if line.strip():
        publish(sys.argv[1], json.loads(line))
