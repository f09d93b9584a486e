"""boto3's two interfaces to SQS, against the daemon at AWS_ENDPOINT_URL."""
import hashlib
import json
import os
import unittest
from urllib.parse import parse_qs

import boto3
import botocore
from botocore.config import Config
from botocore.exceptions import ClientError

ENDPOINT = os.environ["AWS_ENDPOINT_URL"]
# Later versions, such as Debian 13's, speak JSON.
SPEAKS_QUERY = tuple(map(int, botocore.__version__.split("."))) < (1, 31, 81)
PREFIX = "AWS.SimpleQueueService."

sqs = boto3.resource(
    "sqs", endpoint_url=ENDPOINT, config=Config(retries={"total_max_attempts": 1})
)
client = sqs.meta.client


def text(value):
    return {"DataType": "String", "StringValue": value}


def entries(*members):
    return [{"Id": str(n), **each} for n, each in enumerate(members)]


def receive(queue, **options):
    return queue.receive_messages(
        MaxNumberOfMessages=10, AttributeNames=["All"], MessageAttributeNames=["All"], **options
    )


def bodies(messages):
    return [message.body for message in messages]


def counts(queue):
    """Returns how many messages are visible, in flight and delayed."""
    queue.reload()
    names = ["ApproximateNumberOfMessages" + end for end in ("", "NotVisible", "Delayed")]
    return [int(queue.attributes[name]) for name in names]


class Queues(unittest.TestCase):
    def create(self, suffix="", **attributes):
        return sqs.create_queue(QueueName=self._testMethodName + suffix, Attributes=attributes)

    def refused(self, kind, code, status, call, **members):
        with self.assertRaises(kind) as caught:
            call(**members)
        reply = caught.exception.response
        self.assertEqual(
            (reply["Error"]["Code"], reply["ResponseMetadata"]["HTTPStatusCode"]), (code, status)
        )
        self.assertTrue(reply["Error"]["Message"] and reply["ResponseMetadata"]["RequestId"])

    def test_protocol(self):
        sent = []
        client.meta.events.register(
            "before-send.sqs.CreateQueue", lambda request, **_: sent.append(request)
        )
        self.create()
        [request] = sent
        content_type = request.headers["Content-Type"].decode()
        print(f"botocore {botocore.__version__} sends {content_type}")
        if SPEAKS_QUERY:
            self.assertRegex(content_type, "^application/x-www-form-urlencoded")
            self.assertNotIn("X-Amz-Target", request.headers)
            form = parse_qs(request.body)
            self.assertEqual((form["Action"], form["Version"]), (["CreateQueue"], ["2012-11-05"]))
        else:
            self.assertEqual(request.headers["X-Amz-Target"], b"AmazonSQS.CreateQueue")

    def test_management(self):
        url = client.create_queue(
            QueueName="managed-a", Attributes={"DelaySeconds": "5"}, tags={"team": "a&b", "x": "y"}
        )["QueueUrl"]
        self.assertEqual(url, f"{ENDPOINT}/000000000000/managed-a")
        self.assertEqual(client.get_queue_url(QueueName="managed-a")["QueueUrl"], url)

        client.set_queue_attributes(QueueUrl=url, Attributes={"VisibilityTimeout": "60"})
        reply = client.get_queue_attributes(
            QueueUrl=url, AttributeNames=["DelaySeconds", "VisibilityTimeout", "QueueArn"]
        )
        arn = "arn:aws:sqs:us-east-1:000000000000:managed-a"
        self.assertEqual(
            reply["Attributes"], {"DelaySeconds": "5", "VisibilityTimeout": "60", "QueueArn": arn}
        )

        client.tag_queue(QueueUrl=url, Tags={"tier": "<1>"})
        client.untag_queue(QueueUrl=url, TagKeys=["x"])
        tags = client.list_queue_tags(QueueUrl=url)["Tags"]
        self.assertEqual(tags, {"team": "a&b", "tier": "<1>"})

        other = client.create_queue(QueueName="managed-b")["QueueUrl"]
        pages = client.get_paginator("list_queues").paginate(
            QueueNamePrefix="managed-", PaginationConfig={"PageSize": 1}
        )
        self.assertEqual([page["QueueUrls"] for page in pages], [[url], [other]])
        client.delete_queue(QueueUrl=url)
        self.assertEqual(list(sqs.queues.filter(QueueNamePrefix="managed-")), [sqs.Queue(other)])
        self.assertNotIn("QueueUrls", client.list_queues(QueueNamePrefix="managed-a"))

    def test_body_survives_forms_and_xml(self):
        queue = self.create()
        body = " a+b=c&d %41 <e f=\"'\">]]> &amp;\r\n\t\r é 🙂 "
        digest = hashlib.md5(body.encode()).hexdigest()
        sent = queue.send_message(MessageBody=body)
        [message] = receive(queue, WaitTimeSeconds=20)
        self.assertEqual((message.body, message.message_id), (body, sent["MessageId"]))
        self.assertEqual((sent["MD5OfMessageBody"], message.md5_of_body), (digest, digest))

        message.change_visibility(VisibilityTimeout=0)
        [again] = receive(queue)
        self.assertEqual(again.attributes["ApproximateReceiveCount"], "2")
        again.delete()
        self.assertEqual(counts(queue), [0, 0, 0])
        self.assertNotIn("Messages", client.receive_message(QueueUrl=queue.url))

    def test_message_attributes(self):
        queue = self.create(VisibilityTimeout="0")
        attributes = {
            "Hello": text("There"),
            "count": {"DataType": "Number.int", "StringValue": "5"},
            "key": {"DataType": "Binary", "BinaryValue": bytes([0, 255, 254])},
        }
        trace = "Root=1-5759e988-bd862e3fe1be46a994272793"
        sent = queue.send_message(
            MessageBody="a",
            MessageAttributes=attributes,
            MessageSystemAttributes={"AWSTraceHeader": text(trace)},
        )
        [message] = receive(queue)
        self.assertEqual(message.message_attributes, attributes)
        self.assertEqual(message.md5_of_message_attributes, sent["MD5OfMessageAttributes"])
        self.assertEqual(message.attributes["AWSTraceHeader"], trace)

        [part] = queue.receive_messages(MessageAttributeNames=["Hel.*"])
        self.assertEqual(part.message_attributes, {"Hello": text("There")})
        self.assertEqual(part.md5_of_message_attributes, "a311262e065454b75da111d535b8dacd")

    def test_batches(self):
        queue = self.create()
        good = [{"MessageBody": str(n), "MessageAttributes": {"n": text(str(n))}} for n in range(8)]
        delayed, bad = {"MessageBody": "later", "DelaySeconds": 900}, {"MessageBody": "\0"}
        reply = queue.send_messages(Entries=entries(*good, delayed, bad))
        self.assertEqual([each["Id"] for each in reply["Successful"]], list("012345678"))
        [failed] = reply["Failed"]
        self.assertEqual(
            (failed["Id"], failed["Code"], failed["SenderFault"]),
            ("9", "InvalidMessageContents", True),
        )

        messages = receive(queue)
        self.assertEqual(
            [{"MessageBody": m.body, "MessageAttributes": m.message_attributes} for m in messages],
            good,
        )
        handles = [{"ReceiptHandle": message.receipt_handle} for message in messages]
        queue.change_message_visibility_batch(
            Entries=entries(*({**handle, "VisibilityTimeout": 0} for handle in handles[:2]))
        )
        reply = queue.delete_messages(Entries=entries({"ReceiptHandle": "none"}, *handles[3:]))
        self.assertEqual([each["Code"] for each in reply["Failed"]], ["ReceiptHandleIsInvalid"])
        self.assertEqual(counts(queue), [2, 1, 1])
        queue.purge()
        self.assertEqual(counts(queue), [0, 0, 0])

    def test_fifo(self):
        queue = self.create(".fifo", FifoQueue="true", ContentBasedDeduplication="true")
        sent = [
            queue.send_message(MessageBody=body, MessageGroupId=body[0])
            for body in ("a1", "b1", "a2", "a1")
        ]
        numbers = [int(each["SequenceNumber"]) for each in sent[:3]]
        self.assertEqual(numbers, sorted(set(numbers)))

        [first] = queue.receive_messages(AttributeNames=["All"])
        self.assertEqual(
            [first.attributes[name] for name in ("MessageGroupId", "MessageDeduplicationId")],
            ["a", hashlib.sha256(b"a1").hexdigest()],
        )
        self.assertEqual(bodies(receive(queue)), ["b1"])
        first.delete()
        self.assertEqual(bodies(receive(queue)), ["a2"])
        self.assertEqual(counts(queue), [0, 2, 0])
        self.refused(ClientError, "MissingParameter", 400, queue.send_message, MessageBody="c")

    def test_dead_letters(self):
        dead = self.create("-dead")
        policy = {"deadLetterTargetArn": dead.attributes["QueueArn"], "maxReceiveCount": 1}
        queue = self.create(RedrivePolicy=json.dumps(policy), VisibilityTimeout="0")
        self.assertEqual(json.loads(queue.attributes["RedrivePolicy"]), policy)
        self.assertEqual(list(dead.dead_letter_source_queues.all()), [queue])

        queue.send_message(MessageBody="poison")
        self.assertEqual([bodies(receive(queue)) for _ in range(2)], [["poison"], []])
        self.assertEqual(bodies(receive(dead)), ["poison"])

    def test_errors(self):
        queue = self.create()
        errors = client.exceptions
        entry = {"Id": "a", "MessageBody": "a"}
        for kind, code, status, call, members in [
            (errors.QueueDoesNotExist, PREFIX + "NonExistentQueue", 400,
             sqs.get_queue_by_name, {"QueueName": "missing"}),
            (errors.QueueNameExists, "QueueAlreadyExists", 400,
             self.create, {"DelaySeconds": "1"}),
            (errors.InvalidAttributeName, "InvalidAttributeName", 400,
             queue.set_attributes, {"Attributes": {"<Colour>": "red"}}),
            (errors.InvalidMessageContents, "InvalidMessageContents", 400,
             queue.send_message, {"MessageBody": "\x01"}),
            (errors.EmptyBatchRequest, PREFIX + "EmptyBatchRequest", 400,
             queue.send_messages, {"Entries": []}),
            (errors.BatchEntryIdsNotDistinct, PREFIX + "BatchEntryIdsNotDistinct", 400,
             queue.send_messages, {"Entries": [entry, entry]}),
            (errors.TooManyEntriesInBatchRequest, PREFIX + "TooManyEntriesInBatchRequest", 400,
             queue.send_messages, {"Entries": entries(*[{"MessageBody": "a"}] * 11)}),
            (errors.ReceiptHandleIsInvalid, "ReceiptHandleIsInvalid", 404,
             queue.Message("\x01").delete, {}),
            (ClientError, "InvalidParameterValue", 400,
             queue.receive_messages, {"MaxNumberOfMessages": 11}),
        ]:
            with self.subTest(code):
                self.refused(kind, code, status, call, **members)

    def test_wrong_key(self):
        stranger = boto3.client(
            "sqs",
            endpoint_url=ENDPOINT,
            aws_access_key_id=os.environ["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key="wrong",
        )
        self.refused(ClientError, "SignatureDoesNotMatch", 403, stranger.list_queues)
