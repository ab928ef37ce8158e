AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Bellpull. A comment on a GitHub pull request starts Jenkins, and the result comes back.

Parameters:
  AlarmEmail:
    Description: Who is told of alarms. AWS sends a link to confirm.
    Type: String
    Default: ""
    AllowedPattern: ^([^@\s]+@[^@\s]+)?$
    ConstraintDescription: must be one e-mail address
  RunbookUrl:
    Description: Where your copy of docs/runbook.md can be read. Each alarm links to its entry there.
    Type: String
    Default: docs/runbook.md
    AllowedPattern: ^[^#\s]{1,500}$
    ConstraintDescription: must be an address without a fragment
  SubnetIds:
    Description: Private subnets from which Jenkins, GitHub and AWS can be reached. Empty for no VPC.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(subnet-[0-9a-f]+)?$
    ConstraintDescription: must be subnet ids, separated by commas
  SecurityGroupIds:
    Description: The functions' security groups in those subnets.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(sg-[0-9a-f]+)?$
    ConstraintDescription: must be security group ids, separated by commas
  CaFile:
    Description: A PEM file in layers/config/ with certificate authorities to trust besides the public ones.
    Type: String
    Default: ""
    AllowedPattern: ^([^/]+\.pem)?$
    ConstraintDescription: must be the name of a .pem file in layers/config/, with no folder
  Proxy:
    Description: The proxy for GitHub and Jenkins, as http://[USER:PASSWORD@]HOST:PORT.
    Type: String
    Default: ""
    NoEcho: true
    AllowedPattern: ^(https?://\S+)?$
    ConstraintDescription: must start with http:// or https://
  NoProxy:
    Description: Hosts, domains and address ranges that are reached directly, separated by commas.
    Type: String
    Default: ""
  JenkinsPublicUrl:
    Description: Where links to Jenkins lead, for servers that set no public_url in bellpull.toml.
    Type: String
    Default: ""
    AllowedPattern: ^(https?://[^@?#\s]+)?$
    ConstraintDescription: must be a plain http(s) address
  WebhookSourceCidrs:
    Description: The address ranges that may send webhooks, separated by commas.
    Type: String
    Default: 0.0.0.0/0,::/0
    AllowedPattern: ^[0-9a-fA-F.:]+/\d{1,3}(,[0-9a-fA-F.:]+/\d{1,3})*$
    ConstraintDescription: must be CIDR ranges, separated by commas with no spaces
  WebhookBurstLimit:
    Description: How many webhooks are admitted at once.
    Type: Number
    Default: 1200 # Some regions allow an account no more than 1,250.
    MinValue: 1
  WebhookRateLimit:
    Description: How many webhooks a second are admitted after a burst.
    Type: Number
    Default: 200
    MinValue: 1
  JenkinsConcurrency:
    Description: The most invocations at once for each of the three queues whose work calls Jenkins.
    Type: Number
    Default: 10
    MinValue: 2
    MaxValue: 1000
  DashboardEndpoint:
    Description: Whether the dashboard gets an address on the internet. It needs [dashboard] in bellpull.toml too.
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
  DashboardRateLimit:
    Description: How many requests a second the dashboard admits, from all its visitors together.
    Type: Number
    Default: 20
    MinValue: 1
  DashboardConcurrency:
    Description: The most invocations of the dashboard at once, which Lambda sets aside. 0 for no limit.
    Type: Number
    Default: 20
    MinValue: 0
  Architecture:
    Description: The functions' processor. One build runs on either.
    Type: String
    Default: arm64
    AllowedValues: [arm64, x86_64]
  LogRetentionDays:
    Description: How long logs are kept.
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 3653]
  PointInTimeRecovery:
    Description: Whether the tables can be restored to any second of the last 35 days.
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
  KmsKeyArn:
    Description: Your own key for the tables, the secrets and the logs. Empty for AWS's keys.
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/[\w-]+)?$
    ConstraintDescription: must be the ARN of a key, not of an alias

Rules:
  SubnetsNeedSecurityGroups:
    RuleCondition: !Not [{ Fn::EachMemberEquals: [!Ref SubnetIds, ""] }]
    Assertions:
      - Assert: !Not [{ Fn::EachMemberEquals: [!Ref SecurityGroupIds, ""] }]
        AssertDescription: SubnetIds needs SecurityGroupIds.

Conditions:
  InVpc: !Not [!Equals [!Join ["", !Ref SubnetIds], ""]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasKey: !Not [!Equals [!Ref KmsKeyArn, ""]]
  HasDashboard: !Equals [!Ref DashboardEndpoint, "true"]
  CapsDashboard: !Not [!Equals [!Ref DashboardConcurrency, "0"]]

Globals:
  Function:
    Runtime: python3.13
    Architectures: [!Ref Architecture]
    MemorySize: 512
    # Leases last 75 seconds and must outlast the function that holds them. Never raise this.
    Timeout: 60
    # CloudFormation updates a function's layers and its own code in two steps, and the function runs in between.
    # So all the code is in layers, which change together. An alias would hide that gap too, but SAM does not
    # publish a version when only a parameter changes.
    Layers:
      - !Ref FunctionsLayer
      - !Ref CoreLayer
      - !Ref ConfigLayer
    LoggingConfig:
      LogGroup: !Ref Logs
    Environment:
      Variables:
        BELLPULL_STACK: !Ref AWS::StackName
        BELLPULL_CONFIG_LAYER: !Ref ConfigLayer
        # A deployed function has no such variable. `sam local invoke` passes on only those that are declared.
        AWS_ENDPOINT_URL: !Ref AWS::NoValue
  Api:
    # The API's metrics go by this name.
    Name: !Ref AWS::StackName
    # The signature covers the exact bytes, so the gateway must not decode the body as text.
    BinaryMediaTypes: ["*~1*"]
    EndpointConfiguration:
      Type: REGIONAL
    # Without this, SAM also publishes a stage named "Stage".
    OpenApiVersion: "3.0.1"
    MethodSettings:
      - ResourcePath: /*
        HttpMethod: "*"
        ThrottlingBurstLimit: !Ref WebhookBurstLimit
        ThrottlingRateLimit: !Ref WebhookRateLimit
    # A policy takes effect only with a new deployment. SAM makes one when a parameter under `Auth` changes,
    # which it would not do for a condition. So the default is a list of everyone, not the lack of a policy.
    Auth:
      ResourcePolicy:
        CustomStatements:
          - Effect: Allow
            Principal: "*"
            Action: execute-api:Invoke
            Resource: execute-api:/*
            Condition:
              IpAddress:
                aws:SourceIp: !Split [",", !Ref WebhookSourceCidrs]

Resources:
  # Functions

  Parser:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile, ContextPath: layers, WorkingDirectory: . }
    Properties:
      Description: Checks a webhook's signature and enqueues what it asks for.
      CodeUri: layers/placeholder/
      Handler: parser.handler.handle
      Timeout: 10 # GitHub waits no longer.
      # The parser has no VpcConfig: strangers can reach it, and it needs nothing in the private network.
      Environment:
        Variables:
          BELLPULL_COMMANDS_QUEUE: !Ref CommandsQueue
          BELLPULL_SETTINGS_TABLE: !Ref SettingsTable
          BELLPULL_WEBHOOK_SECRET_ID: !Ref WebhookSecret
      Policies:
        - Statement:
            - Effect: Allow
              Action: sqs:SendMessage
              Resource: !GetAtt CommandsQueue.Arn
            - Effect: Allow
              Action: dynamodb:Query
              Resource: !GetAtt SettingsTable.Arn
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
    Metadata: { BuildMethod: makefile, ContextPath: layers, WorkingDirectory: . }
    Properties:
      Description: Records and authorises a request, and makes the first attempt on Jenkins.
      CodeUri: layers/placeholder/
      Handler: dispatcher.handler.handle
      VpcConfig: !If
        - InVpc
        - { SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds }
        - !Ref AWS::NoValue
      Environment:
        Variables:
          BELLPULL_TABLE: !Ref Table
          BELLPULL_SETTINGS_TABLE: !Ref SettingsTable
          BELLPULL_REPORTS_QUEUE: !Ref ReportsQueue
          BELLPULL_DETAILS_QUEUE: !Ref DetailsQueue
          BELLPULL_GITHUB_SECRET_ID: !Ref GitHubSecret
          BELLPULL_JENKINS_SECRET_ID: !Ref JenkinsSecret
          BELLPULL_CA_FILE: !Ref CaFile
          BELLPULL_PROXY: !Ref Proxy
          BELLPULL_NO_PROXY: !Ref NoProxy
          BELLPULL_JENKINS_PUBLIC_URL: !Ref JenkinsPublicUrl
          BELLPULL_DASHBOARD_URL: !If [HasDashboard, !GetAtt DashboardApi.ApiEndpoint, ""]
      Policies:
        - Statement:
            # For an SQS event, SAM attaches a managed policy that covers every queue in the account.
            - Effect: Deny
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
              NotResource: [!GetAtt CommandsQueue.Arn]
            - Effect: Allow
              Action:
                - dynamodb:GetItem
                - dynamodb:PutItem
                - dynamodb:Query
                - dynamodb:UpdateItem
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: dynamodb:Query
              Resource: !GetAtt SettingsTable.Arn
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
            ScalingConfig:
              MaximumConcurrency: !Ref JenkinsConcurrency

  Poller:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile, ContextPath: layers, WorkingDirectory: . }
    Properties:
      Description: Moves every unfinished record forward.
      CodeUri: layers/placeholder/
      Handler: poller.handler.handle
      VpcConfig: !If
        - InVpc
        - { SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds }
        - !Ref AWS::NoValue
      Environment:
        Variables:
          BELLPULL_TABLE: !Ref Table
          BELLPULL_SETTINGS_TABLE: !Ref SettingsTable
          BELLPULL_COMMANDS_QUEUE: !Ref CommandsQueue
          BELLPULL_REPORTS_QUEUE: !Ref ReportsQueue
          BELLPULL_TICKS_QUEUE: !Ref TicksQueue
          BELLPULL_DETAILS_QUEUE: !Ref DetailsQueue
          BELLPULL_GITHUB_SECRET_ID: !Ref GitHubSecret
          BELLPULL_JENKINS_SECRET_ID: !Ref JenkinsSecret
          # The poller reads this secret only to redact it from log excerpts. That gives it no new power,
          # since it can write to the commands queue anyway.
          BELLPULL_WEBHOOK_SECRET_ID: !Ref WebhookSecret
          BELLPULL_CA_FILE: !Ref CaFile
          BELLPULL_PROXY: !Ref Proxy
          BELLPULL_NO_PROXY: !Ref NoProxy
          BELLPULL_JENKINS_PUBLIC_URL: !Ref JenkinsPublicUrl
          BELLPULL_DASHBOARD_URL: !If [HasDashboard, !GetAtt DashboardApi.ApiEndpoint, ""]
      Policies:
        - Statement:
            - Effect: Deny
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
              NotResource: [!GetAtt TicksQueue.Arn, !GetAtt DetailsQueue.Arn]
            - Effect: Allow
              Action:
                - dynamodb:GetItem
                - dynamodb:PutItem
                - dynamodb:Query
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: dynamodb:Query
              Resource: !GetAtt SettingsTable.Arn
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
            # SAM would give the schedule the same name in every stack. CloudFormation makes up a unique one.
            OmitName: true
        Ticks:
          Type: SQS
          Properties:
            Queue: !GetAtt TicksQueue.Arn
            BatchSize: 1
            ScalingConfig:
              MaximumConcurrency: !Ref JenkinsConcurrency
        Details:
          Type: SQS
          Properties:
            Queue: !GetAtt DetailsQueue.Arn
            BatchSize: 1
            ScalingConfig:
              MaximumConcurrency: !Ref JenkinsConcurrency

  Reporter:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile, ContextPath: layers, WorkingDirectory: . }
    Properties:
      Description: Makes GitHub show what the records say.
      CodeUri: layers/placeholder/
      Handler: reporter.handler.handle
      VpcConfig: !If
        - InVpc
        - { SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds }
        - !Ref AWS::NoValue
      Environment:
        Variables:
          BELLPULL_TABLE: !Ref Table
          BELLPULL_SETTINGS_TABLE: !Ref SettingsTable
          BELLPULL_GITHUB_SECRET_ID: !Ref GitHubSecret
          BELLPULL_CA_FILE: !Ref CaFile
          BELLPULL_PROXY: !Ref Proxy
          BELLPULL_NO_PROXY: !Ref NoProxy
          BELLPULL_JENKINS_PUBLIC_URL: !Ref JenkinsPublicUrl
      Policies:
        - Statement:
            - Effect: Deny
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
              NotResource: [!GetAtt ReportsQueue.Arn]
            - Effect: Allow
              Action:
                - dynamodb:GetItem
                - dynamodb:PutItem
                - dynamodb:Query
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: dynamodb:Query
              Resource: !GetAtt SettingsTable.Arn
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/github-??????
      Events:
        Reports:
          Type: SQS
          Properties:
            Queue: !GetAtt ReportsQueue.Arn
            BatchSize: 1

  # SAM attaches the managed policy for VPC access whether or not there is a VPC. Lambda itself needs it.
  # The functions' code does not, and only the code's calls carry a source function.
  NoNetworkChanges:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: no-network-changes
      Roles:
        - !Ref DispatcherRole
        - !Ref PollerRole
        - !Ref ReporterRole
        - !If [HasDashboard, !Ref DashboardFunctionRole, !Ref AWS::NoValue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Action: ec2:*
            Resource: "*"
            Condition:
              ArnLike:
                lambda:SourceFunctionArn: !Sub arn:${AWS::Partition}:lambda:*:${AWS::AccountId}:function:*

  KeyUse:
    Type: AWS::IAM::Policy
    Condition: HasKey
    Properties:
      PolicyName: key-use
      Roles:
        - !Ref ParserRole
        - !Ref DispatcherRole
        - !Ref PollerRole
        - !Ref ReporterRole
        - !If [HasDashboard, !Ref DashboardFunctionRole, !Ref AWS::NoValue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: kms:Decrypt
            Resource: !Ref KmsKeyArn
            Condition:
              StringLike:
                kms:ViaService: [dynamodb.*.amazonaws.com, secretsmanager.*.amazonaws.com]

  # Layers
  #
  # Each runs on both processors. SAM tells a makefile nothing of `Architecture`, not even through
  # `BuildArchitecture`, and a deployment may set the parameter differently from the build anyway.

  FunctionsLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata: { BuildMethod: makefile, ContextPath: layers, WorkingDirectory: . }
    Properties:
      LayerName: !Sub ${AWS::StackName}-functions
      Description: The parser, dispatcher, poller, reporter and dashboard packages.
      ContentUri: functions/
      RetentionPolicy: Delete
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64, x86_64]

  CoreLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata: { BuildMethod: makefile, ContextPath: layers, WorkingDirectory: . }
    Properties:
      LayerName: !Sub ${AWS::StackName}-core
      Description: The bellpull package and its dependencies.
      ContentUri: layers/core/
      RetentionPolicy: Delete
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64, x86_64]

  ConfigLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata: { BuildMethod: makefile, ContextPath: layers, WorkingDirectory: . }
    Properties:
      LayerName: !Sub ${AWS::StackName}-config
      Description: bellpull.toml, and any certificate authorities.
      ContentUri: layers/config/
      RetentionPolicy: Delete
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64, x86_64]

  # Records

  Table:
    Type: AWS::DynamoDB::Table
    # The table is the audit trail, so it is kept, unless the deployment that created it is rolled back.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      PointInTimeRecoverySpecification:
        PointInTimeRecoveryEnabled: !Ref PointInTimeRecovery
      SSESpecification: !If
        - HasKey
        - { SSEEnabled: true, SSEType: KMS, KMSMasterKeyId: !Ref KmsKeyArn }
        - !Ref AWS::NoValue
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: unfinished, AttributeType: S }
        - { AttributeName: history, AttributeType: S }
        - { AttributeName: at, AttributeType: S }
        - { AttributeName: number, AttributeType: "N" }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      # Each index is sparse: it holds only the items that have its key attributes.
      # One update of the stack can add only one index.
      GlobalSecondaryIndexes:
        # The records that the poller still has to move on.
        - IndexName: unfinished
          KeySchema:
            - { AttributeName: unfinished, KeyType: HASH }
          Projection:
            ProjectionType: ALL
        # Each repository's commands in order of time. The attribute `history` holds the repository's id.
        - IndexName: history
          KeySchema:
            - { AttributeName: history, KeyType: HASH }
            - { AttributeName: at, KeyType: RANGE }
          Projection:
            ProjectionType: INCLUDE
            NonKeyAttributes: [number, command]
        # The same commands by number, which is nearly, but not exactly, the order of time.
        - IndexName: number
          KeySchema:
            - { AttributeName: history, KeyType: HASH }
            - { AttributeName: number, KeyType: RANGE }
          Projection:
            ProjectionType: INCLUDE
            NonKeyAttributes: [command, actor, result]
      TimeToLiveSpecification:
        AttributeName: expires
        Enabled: true

  # The versions that `bellpull config push` stores. They decide who may run what, so no function may write them.
  # That is why they have a table of their own.
  SettingsTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      PointInTimeRecoverySpecification:
        PointInTimeRecoveryEnabled: !Ref PointInTimeRecovery
      SSESpecification: !If
        - HasKey
        - { SSEEnabled: true, SSEType: KMS, KMSMasterKeyId: !Ref KmsKeyArn }
        - !Ref AWS::NoValue
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: version, AttributeType: "N" }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: version, KeyType: RANGE }

  # Queues
  #
  # A failed message holds up its FIFO group while it is invisible. So a retry comes after 90 seconds,
  # just past the lease, and not after the usual six time-outs; more attempts make up for throttled ones.

  CommandsQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-commands.fifo
      SqsManagedSseEnabled: true
      FifoQueue: true
      VisibilityTimeout: 90
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt CommandsDeadLetters.Arn
        maxReceiveCount: 8

  CommandsDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-commands-dead.fifo
      SqsManagedSseEnabled: true
      FifoQueue: true
      MessageRetentionPeriod: 1209600

  ReportsQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-reports.fifo
      SqsManagedSseEnabled: true
      FifoQueue: true
      VisibilityTimeout: 90
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt ReportsDeadLetters.Arn
        maxReceiveCount: 8

  ReportsDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-reports-dead.fifo
      SqsManagedSseEnabled: true
      FifoQueue: true
      MessageRetentionPeriod: 1209600

  DetailsQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-details
      SqsManagedSseEnabled: true
      VisibilityTimeout: 90
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DetailsDeadLetters.Arn
        maxReceiveCount: 8

  DetailsDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-details-dead
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # A tick is delayed by up to a minute. One that fails expires before it is visible again.
  TicksQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-ticks
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 120
      VisibilityTimeout: 120

  # Secrets
  #
  # CloudFormation writes a new value whenever `SecretString` or `GenerateSecretString` changes.
  # So the credentials have neither, and the webhook's generator must stay exactly as it is.
  # They go with the stack: each can be issued again, and a leftover would block a new stack of that name.

  WebhookSecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Name: !Sub ${AWS::StackName}/webhook
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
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
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      Description: '{"token": "..."} or {"app_id": "...", "private_key": "PEM"}'

  JenkinsSecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Name: !Sub ${AWS::StackName}/jenkins
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      Description: '{"SERVER": {"user": "...", "token": "..."}}, for each server in bellpull.toml'

  # The dashboard
  #
  # Anyone can make it busy or make it fail. So it shares no API, log or metric with the rest, and has no alarm.

  DashboardFunction:
    Type: AWS::Serverless::Function
    Condition: HasDashboard
    Metadata: { BuildMethod: makefile, ContextPath: layers, WorkingDirectory: . }
    Properties:
      Description: Shows the queue, the runs and their statistics. It can only read.
      CodeUri: layers/placeholder/
      Handler: dashboard.handler.handle
      Timeout: 25 # The API waits 30 seconds.
      # This keeps visitors from using up the account's concurrency, which the parser needs.
      ReservedConcurrentExecutions: !If [CapsDashboard, !Ref DashboardConcurrency, !Ref AWS::NoValue]
      Layers: [!Ref DashboardLayer] # SAM adds this to those under `Globals`.
      LoggingConfig:
        LogGroup: !Ref DashboardLogs
      VpcConfig: !If
        - InVpc
        - { SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds }
        - !Ref AWS::NoValue
      Environment:
        Variables:
          # Metrics go by this name, and the alarms read only those under the stack's own.
          BELLPULL_STACK: !Sub ${AWS::StackName}/dashboard
          BELLPULL_TABLE: !Ref Table
          BELLPULL_SETTINGS_TABLE: !Ref SettingsTable
          BELLPULL_DASHBOARD_SECRET_ID: !Ref DashboardSecret
          BELLPULL_DASHBOARD_URL: !GetAtt DashboardApi.ApiEndpoint
          BELLPULL_CA_FILE: !Ref CaFile
          BELLPULL_PROXY: !Ref Proxy
          BELLPULL_NO_PROXY: !Ref NoProxy
          BELLPULL_JENKINS_PUBLIC_URL: !Ref JenkinsPublicUrl
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:Query]
              Resource: !GetAtt Table.Arn
            - Effect: Allow
              Action: dynamodb:Query
              Resource: !GetAtt SettingsTable.Arn
            - Effect: Allow
              Action: dynamodb:Query
              Resource:
                - !Sub ${Table.Arn}/index/unfinished
                - !Sub ${Table.Arn}/index/history
                - !Sub ${Table.Arn}/index/number
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/dashboard-??????

  DashboardLayer:
    Type: AWS::Serverless::LayerVersion
    Condition: HasDashboard
    Metadata: { BuildMethod: makefile, ContextPath: layers, WorkingDirectory: . }
    Properties:
      LayerName: !Sub ${AWS::StackName}-dashboard
      Description: The dependencies that only the dashboard has.
      ContentUri: layers/dashboard/
      RetentionPolicy: Delete
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64, x86_64]

  # `bellpull setup` adds the App's client id and secret. A change to the generator would erase them.
  DashboardSecret:
    Type: AWS::SecretsManager::Secret
    Condition: HasDashboard
    Properties:
      Name: !Sub ${AWS::StackName}/dashboard
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      Description: '{"cookie_key": "...", "client_id": "...", "client_secret": "..."}'
      GenerateSecretString:
        SecretStringTemplate: "{}"
        GenerateStringKey: cookie_key
        PasswordLength: 48
        ExcludePunctuation: true

  # SAM's own HTTP API names the function in its body, and then the function could not be told the API's address.
  DashboardApi:
    Type: AWS::ApiGatewayV2::Api
    Condition: HasDashboard
    Properties:
      Name: !Sub ${AWS::StackName}-dashboard
      ProtocolType: HTTP

  DashboardIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasDashboard
    Properties:
      ApiId: !Ref DashboardApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt DashboardFunction.Arn
      PayloadFormatVersion: "2.0"

  DashboardRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasDashboard
    Properties:
      ApiId: !Ref DashboardApi
      RouteKey: $default
      Target: !Sub integrations/${DashboardIntegration}

  DashboardStage:
    Type: AWS::ApiGatewayV2::Stage
    Condition: HasDashboard
    Properties:
      ApiId: !Ref DashboardApi
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings:
        ThrottlingBurstLimit: 50 # With the webhooks' 1,200, this fits the smallest regional quota.
        ThrottlingRateLimit: !Ref DashboardRateLimit
      AccessLogSettings:
        DestinationArn: !GetAtt DashboardAccessLogs.Arn
        # The path has no query string, which may hold a sign-in's code.
        Format: >-
          {"id": "$context.requestId", "time": "$context.requestTime", "ip": "$context.identity.sourceIp",
          "method": "$context.httpMethod", "path": "$context.path", "status": "$context.status",
          "milliseconds": "$context.responseLatency", "error": "$context.integrationErrorMessage"}

  DashboardPermission:
    Type: AWS::Lambda::Permission
    Condition: HasDashboard
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref DashboardFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${DashboardApi}/*

  DashboardLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasDashboard
    Properties:
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  DashboardAccessLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasDashboard
    Properties:
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  # Logs, alarms and CloudWatch's dashboard
  #
  # Each alarm reads one metric. Adding metrics up would cost the same, and hide which one it was.
  # The similar alarms are written out, because `sam build` crashes on `Fn::ForEach` unless it is given
  # `--language-extensions`.

  # All the functions but the dashboard log to one group, so that one query follows a request through them.
  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  # The topic is not encrypted: CloudWatch cannot publish under AWS's key for SNS, and an alarm holds no secret.
  AlarmTopic:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: Bellpull

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties:
      TopicArn: !Ref AlarmTopic
      Protocol: email
      Endpoint: !Ref AlarmEmail

  CommandsDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-commands-dead-letters
      AlarmDescription: !Sub "A message failed eight times and was set aside. ${RunbookUrl}#dead-letters"
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt CommandsDeadLetters.QueueName }]
      Statistic: Maximum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  ReportsDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-reports-dead-letters
      AlarmDescription: !Sub "A message failed eight times and was set aside. ${RunbookUrl}#dead-letters"
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt ReportsDeadLetters.QueueName }]
      Statistic: Maximum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  DetailsDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-details-dead-letters
      AlarmDescription: !Sub "A message failed eight times and was set aside. ${RunbookUrl}#dead-letters"
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt DetailsDeadLetters.QueueName }]
      Statistic: Maximum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  ParserErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-parser-errors
      AlarmDescription: !Sub "The parser keeps crashing or timing out. ${RunbookUrl}#function-errors"
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Parser }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  DispatcherErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-dispatcher-errors
      AlarmDescription: !Sub "The dispatcher keeps crashing or timing out. ${RunbookUrl}#function-errors"
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Dispatcher }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  PollerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-poller-errors
      AlarmDescription: !Sub "The poller keeps crashing or timing out. ${RunbookUrl}#function-errors"
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Poller }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  ReporterErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-reporter-errors
      AlarmDescription: !Sub "The reporter keeps crashing or timing out. ${RunbookUrl}#function-errors"
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Reporter }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  # The handlers catch most exceptions, so Lambda cannot count them. One or two are retried with no alarm.
  FaultsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-faults
      AlarmDescription: !Sub "Functions keep logging exceptions. ${RunbookUrl}#function-errors"
      Namespace: Bellpull
      MetricName: Faults
      Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  ParserThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-parser-throttles
      AlarmDescription: !Sub "Lambda is refusing to run the parser. ${RunbookUrl}#function-throttles"
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref Parser }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  DispatcherThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-dispatcher-throttles
      AlarmDescription: !Sub "Lambda is refusing to run the dispatcher. ${RunbookUrl}#function-throttles"
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref Dispatcher }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  PollerThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-poller-throttles
      AlarmDescription: !Sub "Lambda is refusing to run the poller. ${RunbookUrl}#function-throttles"
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref Poller }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  ReporterThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-reporter-throttles
      AlarmDescription: !Sub "Lambda is refusing to run the reporter. ${RunbookUrl}#function-throttles"
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref Reporter }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  ApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-api-errors
      AlarmDescription: !Sub "A webhook was answered with a 5xx. ${RunbookUrl}#api-errors"
      Namespace: AWS/ApiGateway
      MetricName: 5XXError
      Dimensions: [{ Name: ApiName, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  CommandsAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-commands-queue-age
      AlarmDescription: !Sub "A message has waited for five minutes. ${RunbookUrl}#queue-age"
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt CommandsQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  ReportsAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-reports-queue-age
      AlarmDescription: !Sub "A message has waited for five minutes. ${RunbookUrl}#queue-age"
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt ReportsQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  DetailsAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-details-queue-age
      AlarmDescription: !Sub "A message has waited for five minutes. ${RunbookUrl}#queue-age"
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt DetailsQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  PollerSilentAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-poller-silent
      AlarmDescription: !Sub "No tick has finished for five minutes. ${RunbookUrl}#poller-silent"
      # When recent minutes have no data, CloudWatch judges by older ones, and the alarm comes late.
      # FILL gives each silent minute a zero.
      Metrics:
        - Id: ticks
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Bellpull
              MetricName: Ticks
              Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
            Stat: Sum
            Period: 60
        - Id: filled
          ReturnData: true
          Expression: FILL(ticks, 0)
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      EvaluationPeriods: 5
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  OverdueWorkAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-overdue-work
      AlarmDescription: !Sub "Work that takes seconds is 20 minutes late. ${RunbookUrl}#overdue-work"
      Namespace: Bellpull
      MetricName: OverdueRecords
      Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
      Statistic: Maximum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  # This alarm waits five minutes, so that a restart of Jenkins wakes nobody.
  JenkinsUnreachableAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-jenkins-unreachable
      AlarmDescription: !Sub "Jenkins has not answered for five minutes. ${RunbookUrl}#jenkins-unreachable"
      Namespace: Bellpull
      MetricName: JenkinsUnreachable
      Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 6
      DatapointsToAlarm: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  CredentialsRefusedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-credentials-refused
      AlarmDescription: !Sub "GitHub or Jenkins refuses the credentials. ${RunbookUrl}#credentials-refused"
      Namespace: Bellpull
      MetricName: CredentialsRefused
      Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  # This alarm needs two bad periods, since one burst can use up a minute's writes and then pass by itself.
  GitHubQuotaLowAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-github-quota-low
      AlarmDescription: !Sub "GitHub's quota or the write budget is running out. ${RunbookUrl}#github-quota-low"
      Namespace: Bellpull
      MetricName: GitHubQuotaLow
      Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  SettingsIgnoredAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-settings-ignored
      AlarmDescription: !Sub "Settings that were pushed or deployed are not in force. ${RunbookUrl}#settings-ignored"
      Namespace: Bellpull
      MetricName: SettingsIgnored
      Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      # Dashboards' names are shared by all regions.
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "alarm", "x": 0, "y": 0, "width": 24, "height": 4, "properties": {
            "title": "Alarms",
            "alarms": [
              "${CommandsDeadLettersAlarm.Arn}", "${ReportsDeadLettersAlarm.Arn}",
              "${DetailsDeadLettersAlarm.Arn}", "${ParserErrorsAlarm.Arn}",
              "${DispatcherErrorsAlarm.Arn}", "${PollerErrorsAlarm.Arn}",
              "${ReporterErrorsAlarm.Arn}", "${FaultsAlarm.Arn}",
              "${ParserThrottlesAlarm.Arn}", "${DispatcherThrottlesAlarm.Arn}",
              "${PollerThrottlesAlarm.Arn}", "${ReporterThrottlesAlarm.Arn}",
              "${ApiErrorsAlarm.Arn}", "${CommandsAgeAlarm.Arn}",
              "${ReportsAgeAlarm.Arn}", "${DetailsAgeAlarm.Arn}",
              "${PollerSilentAlarm.Arn}", "${OverdueWorkAlarm.Arn}",
              "${JenkinsUnreachableAlarm.Arn}", "${CredentialsRefusedAlarm.Arn}",
              "${GitHubQuotaLowAlarm.Arn}", "${SettingsIgnoredAlarm.Arn}"]}},
          {"type": "metric", "x": 0, "y": 4, "width": 8, "height": 6, "properties": {
            "title": "Commands and outcomes", "region": "${AWS::Region}", "stat": "Sum", "period": 300,
            "metrics": [
              ["Bellpull", "Commands", "service", "${AWS::StackName}"],
              ["Bellpull", "Outcomes", "service", "${AWS::StackName}"]]}},
          {"type": "metric", "x": 8, "y": 4, "width": 8, "height": 6, "properties": {
            "title": "Seconds waited, p95", "region": "${AWS::Region}", "stat": "p95", "period": 300,
            "metrics": [
              ["Bellpull", "SecondsToAcknowledge", "service", "${AWS::StackName}"],
              ["Bellpull", "SecondsToTrigger", "service", "${AWS::StackName}"],
              ["Bellpull", "SecondsToReport", "service", "${AWS::StackName}"]]}},
          {"type": "metric", "x": 16, "y": 4, "width": 8, "height": 6, "properties": {
            "title": "Webhooks", "region": "${AWS::Region}", "stat": "Sum", "period": 300,
            "metrics": [
              ["AWS/ApiGateway", "Count", "ApiName", "${AWS::StackName}"],
              ["AWS/ApiGateway", "4XXError", "ApiName", "${AWS::StackName}"],
              ["AWS/ApiGateway", "5XXError", "ApiName", "${AWS::StackName}"]]}},
          {"type": "metric", "x": 0, "y": 10, "width": 8, "height": 6, "properties": {
            "title": "GitHub and Jenkins", "region": "${AWS::Region}", "stat": "Sum", "period": 300,
            "metrics": [
              ["Bellpull", "JenkinsUnreachable", "service", "${AWS::StackName}"],
              ["Bellpull", "CredentialsRefused", "service", "${AWS::StackName}"],
              ["Bellpull", "GitHubQuotaLow", "service", "${AWS::StackName}"]]}},
          {"type": "metric", "x": 8, "y": 10, "width": 8, "height": 6, "properties": {
            "title": "Ticks", "region": "${AWS::Region}", "stat": "Sum", "period": 300,
            "metrics": [
              ["Bellpull", "Ticks", "service", "${AWS::StackName}"]]}},
          {"type": "metric", "x": 16, "y": 10, "width": 8, "height": 6, "properties": {
            "title": "Overdue and dead", "region": "${AWS::Region}", "stat": "Maximum", "period": 300,
            "metrics": [
              ["Bellpull", "OverdueRecords", "service", "${AWS::StackName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${CommandsDeadLetters.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${ReportsDeadLetters.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DetailsDeadLetters.QueueName}"]]}},
          {"type": "metric", "x": 0, "y": 16, "width": 8, "height": 6, "properties": {
            "title": "Errors", "region": "${AWS::Region}", "stat": "Sum", "period": 300,
            "metrics": [
              ["Bellpull", "Faults", "service", "${AWS::StackName}"],
              ["Bellpull", "SettingsIgnored", "service", "${AWS::StackName}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${Parser}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${Dispatcher}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${Poller}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${Reporter}"]]}},
          {"type": "metric", "x": 8, "y": 16, "width": 8, "height": 6, "properties": {
            "title": "Throttles", "region": "${AWS::Region}", "stat": "Sum", "period": 300,
            "metrics": [
              ["AWS/Lambda", "Throttles", "FunctionName", "${Parser}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${Dispatcher}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${Poller}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${Reporter}"]]}},
          {"type": "metric", "x": 16, "y": 16, "width": 8, "height": 6, "properties": {
            "title": "Oldest message, seconds", "region": "${AWS::Region}", "stat": "Maximum", "period": 300,
            "metrics": [
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${CommandsQueue.QueueName}"],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${ReportsQueue.QueueName}"],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${DetailsQueue.QueueName}"]]}}
        ]}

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
  TableName:
    Description: The records. This table outlives the stack.
    Value: !Ref Table
  SettingsTableName:
    Description: The versions of the settings that were pushed. This table outlives the stack too.
    Value: !Ref SettingsTable
  LogGroupName:
    Description: All the functions but the dashboard log here.
    Value: !Ref Logs
  AlarmTopicArn:
    Description: Subscribe a pager or a chat channel to this.
    Value: !Ref AlarmTopic
  DashboardName:
    Description: The dashboard in CloudWatch.
    Value: !Ref Dashboard
  DashboardUrl:
    Condition: HasDashboard
    Description: The address of the dashboard's pages.
    Value: !GetAtt DashboardApi.ApiEndpoint
  DashboardLogGroupName:
    Condition: HasDashboard
    Description: The dashboard's function logs here.
    Value: !Ref DashboardLogs
