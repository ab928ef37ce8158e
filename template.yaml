AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Bellpull. A comment on a GitHub pull request starts Jenkins, and the result comes back.

Globals:
  Function:
    Runtime: python3.13
    Architectures: [arm64]
    MemorySize: 512
    # Leases last 75 seconds and must outlast the function that holds them. Never raise this.
    Timeout: 60
    Layers:
      - !Ref CoreLayer
      - !Ref ConfigLayer
  Api:
    # The signature covers the exact bytes, so the gateway must not decode the body as text.
    BinaryMediaTypes: ["*~1*"]
    EndpointConfiguration:
      Type: REGIONAL
    # Without this, SAM also publishes a stage named "Stage".
    OpenApiVersion: "3.0.1"

Resources:
  # Functions

  Parser:
    Type: AWS::Serverless::Function
    Properties:
      Description: Checks a webhook's signature and enqueues what it asks for.
      CodeUri: functions/
      Handler: parser.handler.handle
      Timeout: 10 # GitHub waits no longer.
      Environment:
        Variables:
          BELLPULL_COMMANDS_QUEUE: !Ref CommandsQueue
          BELLPULL_WEBHOOK_SECRET_ID: !Ref WebhookSecret
      Policies:
        - Statement:
            - Effect: Allow
              Action: sqs:SendMessage
              Resource: !GetAtt CommandsQueue.Arn
            # Secrets' ARNs are spelt out because the emulator's `Ref` gives a name instead.
            # Secrets Manager appends six random characters.
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/webhook-??????
      Events:
        Webhook:
          Type: Api
          Properties:
            Method: post
            Path: /github

  Dispatcher:
    Type: AWS::Serverless::Function
    Properties:
      Description: Records and authorises a request, and makes the first attempt on Jenkins.
      CodeUri: functions/
      Handler: dispatcher.handler.handle
      Environment:
        Variables:
          BELLPULL_TABLE: !Ref Table
          BELLPULL_REPORTS_QUEUE: !Ref ReportsQueue
          BELLPULL_DETAILS_QUEUE: !Ref DetailsQueue
          BELLPULL_GITHUB_SECRET_ID: !Ref GitHubSecret
          BELLPULL_JENKINS_SECRET_ID: !Ref JenkinsSecret
      Policies:
        - Statement:
            - Effect: Allow
              Action:
                - dynamodb:GetItem
                - dynamodb:PutItem
                - dynamodb:Query
                - dynamodb:UpdateItem
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: sqs:SendMessage
              Resource:
                - !GetAtt ReportsQueue.Arn
                - !GetAtt DetailsQueue.Arn
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource:
                - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/github-??????
                - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/jenkins-??????
      Events:
        Commands:
          Type: SQS
          Properties:
            Queue: !GetAtt CommandsQueue.Arn
            BatchSize: 1

  Poller:
    Type: AWS::Serverless::Function
    Properties:
      Description: Moves every unfinished record forward.
      CodeUri: functions/
      Handler: poller.handler.handle
      Environment:
        Variables:
          BELLPULL_TABLE: !Ref Table
          BELLPULL_COMMANDS_QUEUE: !Ref CommandsQueue
          BELLPULL_REPORTS_QUEUE: !Ref ReportsQueue
          BELLPULL_TICKS_QUEUE: !Ref TicksQueue
          BELLPULL_DETAILS_QUEUE: !Ref DetailsQueue
          BELLPULL_GITHUB_SECRET_ID: !Ref GitHubSecret
          BELLPULL_JENKINS_SECRET_ID: !Ref JenkinsSecret
          # Only to keep it out of log excerpts. The poller can write to the commands queue anyway.
          BELLPULL_WEBHOOK_SECRET_ID: !Ref WebhookSecret
      Policies:
        - Statement:
            - Effect: Allow
              Action:
                - dynamodb:GetItem
                - dynamodb:PutItem
                - dynamodb:Query
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: dynamodb:Query
              Resource: !Sub ${Table.Arn}/index/unfinished
            - Effect: Allow
              Action: sqs:SendMessage
              Resource:
                - !GetAtt CommandsQueue.Arn
                - !GetAtt ReportsQueue.Arn
                - !GetAtt TicksQueue.Arn
                - !GetAtt DetailsQueue.Arn
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource:
                - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/github-??????
                - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/jenkins-??????
                - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/webhook-??????
      # A retried schedule would send its minute's ticks twice, and the next minute comes anyway.
      EventInvokeConfig:
        MaximumRetryAttempts: 0
        MaximumEventAgeInSeconds: 60
      Events:
        Minute:
          Type: ScheduleV2
          Properties:
            ScheduleExpression: rate(1 minute)
        Ticks:
          Type: SQS
          Properties:
            Queue: !GetAtt TicksQueue.Arn
            BatchSize: 1
        Details:
          Type: SQS
          Properties:
            Queue: !GetAtt DetailsQueue.Arn
            BatchSize: 1

  Reporter:
    Type: AWS::Serverless::Function
    Properties:
      Description: Makes GitHub show what the records say.
      CodeUri: functions/
      Handler: reporter.handler.handle
      Environment:
        Variables:
          BELLPULL_TABLE: !Ref Table
          BELLPULL_GITHUB_SECRET_ID: !Ref GitHubSecret
      Policies:
        - Statement:
            - Effect: Allow
              Action:
                - dynamodb:GetItem
                - dynamodb:PutItem
                - dynamodb:Query
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/github-??????
      Events:
        Reports:
          Type: SQS
          Properties:
            Queue: !GetAtt ReportsQueue.Arn
            BatchSize: 1

  # Layers

  CoreLayer:
    Type: AWS::Serverless::LayerVersion
    Properties:
      Description: The bellpull package and its dependencies.
      ContentUri: layers/core/
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64]
    Metadata:
      BuildMethod: makefile
      BuildArchitecture: arm64

  ConfigLayer:
    Type: AWS::Serverless::LayerVersion
    Properties:
      Description: bellpull.toml
      ContentUri: layers/config/
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64]
    Metadata:
      BuildMethod: makefile
      BuildArchitecture: arm64

  # Records

  Table:
    Type: AWS::DynamoDB::Table
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: unfinished, AttributeType: S }
        - { AttributeName: history, AttributeType: S }
        - { AttributeName: at, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      GlobalSecondaryIndexes:
        - IndexName: unfinished
          KeySchema:
            - { AttributeName: unfinished, KeyType: HASH }
          Projection:
            ProjectionType: ALL
        - IndexName: history
          KeySchema:
            - { AttributeName: history, KeyType: HASH }
            - { AttributeName: at, KeyType: RANGE }
          Projection:
            ProjectionType: INCLUDE
            NonKeyAttributes: [number, command]
      TimeToLiveSpecification:
        AttributeName: expires
        Enabled: true

  # Queues
  #
  # A failed message holds up its FIFO group while it is invisible. So a retry comes after 90 seconds,
  # just past the lease, and not after the usual six time-outs; more attempts make up for throttled ones.

  CommandsQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-commands.fifo
      FifoQueue: true
      VisibilityTimeout: 90
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt CommandsDeadLetters.Arn
        maxReceiveCount: 8

  CommandsDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-commands-dead.fifo
      FifoQueue: true
      MessageRetentionPeriod: 1209600

  ReportsQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-reports.fifo
      FifoQueue: true
      VisibilityTimeout: 90
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt ReportsDeadLetters.Arn
        maxReceiveCount: 8

  ReportsDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-reports-dead.fifo
      FifoQueue: true
      MessageRetentionPeriod: 1209600

  DetailsQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-details
      VisibilityTimeout: 90
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DetailsDeadLetters.Arn
        maxReceiveCount: 8

  DetailsDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-details-dead
      MessageRetentionPeriod: 1209600

  # A tick is delayed by up to a minute. One that fails expires before it is visible again.
  TicksQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-ticks
      MessageRetentionPeriod: 120
      VisibilityTimeout: 120

  # Secrets
  #
  # CloudFormation writes a new value whenever `SecretString` or `GenerateSecretString` changes.
  # So the credentials have neither, and the webhook's generator must stay exactly as it is.

  WebhookSecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Name: !Sub ${AWS::StackName}/webhook
      Description: '{"current": "...", "previous": "..."}, where previous is optional'
      GenerateSecretString:
        SecretStringTemplate: "{}"
        GenerateStringKey: current
        PasswordLength: 48
        ExcludePunctuation: true

  GitHubSecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Name: !Sub ${AWS::StackName}/github
      Description: '{"token": "..."} or {"app_id": "...", "private_key": "PEM"}'

  JenkinsSecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Name: !Sub ${AWS::StackName}/jenkins
      Description: '{"SERVER": {"user": "...", "token": "..."}}, for each server in bellpull.toml'

Outputs:
  WebhookUrl:
    Description: The payload URL for GitHub's webhook.
    Value: !Sub https://${ServerlessRestApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/Prod/github
  WebhookSecretId:
    Description: Give GitHub this secret's `current` value.
    Value: !Ref WebhookSecret
  GitHubSecretId:
    Description: Store GitHub's credentials here.
    Value: !Ref GitHubSecret
  JenkinsSecretId:
    Description: Store Jenkins's credentials here.
    Value: !Ref JenkinsSecret
