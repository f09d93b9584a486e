"""A Celery application whose broker is the daemon at AWS_ENDPOINT_URL."""
import json
import os
import time
from pathlib import Path
from urllib.parse import urlsplit

from celery import Celery

# Without a host in this URL, kombu would go to AWS.
endpoint = urlsplit(os.environ["AWS_ENDPOINT_URL"])
app = Celery(
    broker=f"sqs://{endpoint.netloc}",
    backend=Path.home().as_uri(),
)
app.conf.broker_transport_options = {"is_secure": False, "region": os.environ["AWS_REGION"]}


@app.task
def add(a, b):
    return a + b


@app.task
def seconds_since(start):
    return time.time() - start


@app.task(bind=True)
def fail_twice(self):
    if self.request.retries < 2:
        raise self.retry(countdown=0)
    return self.request.retries


def call_all():
    """Has a worker run each task, and prints the results as JSON."""
    sums = [add.delay(n, n) for n in range(12)]
    retries = fail_twice.delay()
    results = {"sums": [each.get(interval=0.05) for each in sums]}
    # The worker is up by now, so only the countdown can hold this one back.
    waited = seconds_since.apply_async([time.time()], countdown=1)
    results.update(waited=waited.get(interval=0.05), retries=retries.get(interval=0.05))
    print(json.dumps(results))
