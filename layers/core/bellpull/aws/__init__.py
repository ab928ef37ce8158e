"""The AWS services that Bellpull uses: the DynamoDB table, the SQS queues and Secrets Manager."""
