"""The template's tables and queues alone, for tests that call the handlers themselves."""

import json
import uuid
from typing import Any

from .template import resources, template


def create_storage(dynamodb: Any, sqs: Any, prefix: str | None = None) -> dict[str, str]:
    """Creates the tables and the queues under a fresh prefix, and returns the variables that name them."""
    prefix = prefix or f"bellpull-{uuid.uuid4().hex[:12]}"
    created = _create_tables(dynamodb, prefix) | _create_queues(sqs, prefix)
    return {
        variable: created[value["Ref"]]
        for function in resources(template(), "AWS::Serverless::Function").values()
        for variable, value in function["Environment"]["Variables"].items()
        if isinstance(value, dict) and value.get("Ref") in created
    }


def _create_tables(dynamodb: Any, prefix: str) -> dict[str, str]:
    names = {}
    for logical_id, table in resources(template(), "AWS::DynamoDB::Table").items():
        names[logical_id] = f"{prefix}-{logical_id}"
        kept_properties = ("AttributeDefinitions", "KeySchema", "GlobalSecondaryIndexes", "BillingMode")
        properties = {key: value for key, value in table.items() if key in kept_properties}
        dynamodb.create_table(TableName=names[logical_id], **properties)
    return names


def _create_queues(sqs: Any, prefix: str) -> dict[str, str]:
    urls: dict[str, str] = {}
    queues = resources(template(), "AWS::SQS::Queue")
    # Dead-letter queues come first, since the others name them.
    for logical_id in sorted(queues, key=lambda each: "RedrivePolicy" in queues[each]):
        attributes = dict(queues[logical_id])
        name = attributes.pop("QueueName")["Fn::Sub"].replace("${AWS::StackName}", prefix)
        if policy := attributes.get("RedrivePolicy"):
            target, _ = policy["deadLetterTargetArn"]["Fn::GetAtt"]
            response = sqs.get_queue_attributes(QueueUrl=urls[target], AttributeNames=["QueueArn"])
            attributes["RedrivePolicy"] = policy | {"deadLetterTargetArn": response["Attributes"]["QueueArn"]}
        as_text = {key: json.dumps(value) for key, value in attributes.items()}
        urls[logical_id] = sqs.create_queue(QueueName=name, Attributes=as_text)["QueueUrl"]
    return urls
