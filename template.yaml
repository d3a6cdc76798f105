AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Agent Preflight judges a tool call before an agent spends money on it.

Parameters:
  PaymentMode:
    Type: String
    Default: x402
    AllowedValues: [x402, "off"]
    Description: x402 sells each decision. off serves decisions free to anyone who has the URL.
  PayTo:
    Type: String
    Default: ""
    AllowedPattern: "^(0x(?!0{40})[0-9a-fA-F]{40})?$"
    ConstraintDescription: must be 0x and 40 hex digits, and not the zero address
    Description: The wallet that receives payments.
  PaymentNetwork:
    Type: String
    Default: eip155:8453
    AllowedValues: ["eip155:8453", "eip155:84532"]
    Description: Base, or its test network Base Sepolia.
  PriceUsd:
    Type: String
    Default: "0.002"
    AllowedPattern: '^(?!0+(\.0+)?$)[0-9]{1,6}(\.[0-9]{1,6})?$'
    ConstraintDescription: must be above 0, with at most 6 decimals
    Description: The price of one decision, in USDC.
  FacilitatorUrl:
    Type: String
    Default: ""
    AllowedPattern: '^(https://[^\s?#@]+)?$'
    ConstraintDescription: must be an https URL without credentials or a query
    Description: The x402 facilitator.
  CdpSecretArn:
    Type: String
    Default: ""
    AllowedPattern: '^(arn:aws[a-z-]*:secretsmanager:[a-z0-9-]+:[0-9]{12}:secret:\S+-[A-Za-z0-9]{6})?$'
    ConstraintDescription: must be the complete ARN of a secret
    Description: For Coinbase's facilitator, a secret in this region that holds the CDP key file.
  ChainRpcUrl:
    Type: String
    Default: ""
    AllowedPattern: '^(https://\S+)?$'
    ConstraintDescription: must be an https URL
    Description: A JSON-RPC endpoint that needs no key, for unknown settlements. Empty means the network's public one.
  PublicUrl:
    Type: String
    Default: ""
    AllowedPattern: '^(https://[^\s?#@]+)?$'
    ConstraintDescription: must be an https URL without a query
    Description: The base URL in challenges and docs. Empty takes it from each request.
  Architecture:
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
    Description: Pass the same value to sam build.
  RateLimit:
    Type: Number
    Default: 100
    MinValue: 1
    Description: Requests a second, for each route.
  BurstLimit:
    Type: Number
    Default: 200
    MinValue: 1
    Description: Requests in one burst, for each route.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 7, 14, 30, 60, 90, 180, 365]
  AlarmEmail:
    Type: String
    Default: ""
    AllowedPattern: '^([^@\s]+@[^@\s]+)?$'
    ConstraintDescription: must be an email address
    Description: Subscribed to the alarm topic.
  ApprovalEmail:
    Type: String
    Default: ""
    AllowedPattern: '^([^@\s]+@[^@\s]+)?$'
    ConstraintDescription: must be an email address
    Description: Told of each call that waits for a person's approval.

Rules:
  PaidNeedsRecipientAndFacilitator:
    RuleCondition: !Equals [!Ref PaymentMode, x402]
    Assertions:
      - Assert: !Not [!Equals [!Ref PayTo, ""]]
        AssertDescription: Set PayTo, or set PaymentMode to off.
      - Assert: !Not [!Equals [!Ref FacilitatorUrl, ""]]
        AssertDescription: Set FacilitatorUrl, or set PaymentMode to off.
  CoinbaseNeedsKey:
    RuleCondition: !Equals [!Ref FacilitatorUrl, "https://api.cdp.coinbase.com/platform/v2/x402"]
    Assertions:
      - Assert: !Not [!Equals [!Ref CdpSecretArn, ""]]
        AssertDescription: Coinbase's facilitator needs CdpSecretArn.

Conditions:
  HasCdpSecret: !Not [!Equals [!Ref CdpSecretArn, ""]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasApprovalEmail: !Not [!Equals [!Ref ApprovalEmail, ""]]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    # Lambda gives CPU in proportion to memory, and TLS handshakes and large schemas need the CPU.
    MemorySize: 512
    Timeout: 10
    Environment:
      Variables:
        METRICS_NAMESPACE: !Sub AgentPreflight/${AWS::StackName}

Resources:
  # The functions answer CORS and 405 themselves, so the API sets no CORS and every route takes any method.
  Api:
    Type: AWS::Serverless::HttpApi
    Properties:
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref RateLimit
        ThrottlingBurstLimit: !Ref BurstLimit
      AccessLogSettings:
        DestinationArn: !GetAtt ApiLogs.Arn
        Format: >-
          {"requestId":"$context.requestId","time":"$context.requestTime","route":"$context.routeKey",
          "method":"$context.httpMethod","status":"$context.status","latencyMs":"$context.responseLatency",
          "integrationError":"$context.integrationErrorMessage"}

  ApiLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/vendedlogs/${AWS::StackName}/api
      RetentionInDays: !Ref LogRetentionDays

  CheckRequestFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: check-request}
    Properties:
      CodeUri: .
      Role: !GetAtt CheckRequestRole.Arn
      LoggingConfig: {LogGroup: !Ref CheckRequestLogs}
      Events:
        Check:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/check-request"}

  CheckRequestLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  CheckRequestRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: own-calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt CheckRequestLogs.Arn

  ToolCallFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: tool-call}
    Properties:
      CodeUri: .
      Role: !GetAtt ToolCallRole.Arn
      Timeout: 29
      LoggingConfig: {LogGroup: !Ref ToolCallLogs}
      Environment:
        Variables:
          PAYMENT_MODE: !Ref PaymentMode
          PAYMENT_NETWORK: !Ref PaymentNetwork
          PRICE_USD: !Ref PriceUsd
          PUBLIC_URL: !Ref PublicUrl
          PAY_TO: !Ref PayTo
          FACILITATOR_URL: !Ref FacilitatorUrl
          CDP_SECRET_ARN: !Ref CdpSecretArn
          CHAIN_RPC_URL: !Ref ChainRpcUrl
          SETTLEMENT_TABLE: !Ref SettlementTable
      Events:
        Decide:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/v0.2/preflight/tool-call"}

  ToolCallLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  ToolCallRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: own-calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt ToolCallLogs.Arn
              # A transaction is authorized by the actions inside it.
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:DeleteItem", "dynamodb:PutItem"]
                Resource: !GetAtt SettlementTable.Arn
              - !If
                - HasCdpSecret
                - {Effect: Allow, Action: ["secretsmanager:GetSecretValue"], Resource: !Ref CdpSecretArn}
                - !Ref AWS::NoValue

  UsageDumpFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: usage-dump}
    Properties:
      CodeUri: .
      Role: !GetAtt UsageDumpRole.Arn
      LoggingConfig: {LogGroup: !Ref UsageDumpLogs}
      Events:
        Dump:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/v0.2/usage/dump"}

  UsageDumpLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  UsageDumpRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: own-calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt UsageDumpLogs.Arn

  DocsFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: docs}
    Properties:
      CodeUri: .
      Role: !GetAtt DocsRole.Arn
      LoggingConfig: {LogGroup: !Ref DocsLogs}
      Environment:
        Variables:
          PAYMENT_MODE: !Ref PaymentMode
          PAYMENT_NETWORK: !Ref PaymentNetwork
          PRICE_USD: !Ref PriceUsd
          PUBLIC_URL: !Ref PublicUrl
      Events:
        Root:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/"}
        Page:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/docs"}
        Index:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/llms.txt"}
        Guide:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/llms-full.txt"}
        OpenApi:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/openapi.json"}
        NotFound:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/{proxy+}"}

  DocsLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  DocsRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: own-calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt DocsLogs.Arn

  McpFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: mcp}
    Properties:
      CodeUri: .
      Role: !GetAtt McpRole.Arn
      LoggingConfig: {LogGroup: !Ref McpLogs}
      Events:
        Mcp:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/mcp"}

  McpLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  McpRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: own-calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt McpLogs.Arn

  CapabilitiesFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: capabilities}
    Properties:
      CodeUri: .
      Role: !GetAtt CapabilitiesRole.Arn
      Timeout: 29
      LoggingConfig: {LogGroup: !Ref CapabilitiesLogs}
      Environment:
        Variables:
          BUDGET_TABLE: !Ref BudgetTable
          APPROVAL_TOPIC_ARN: !Ref ApprovalTopic
          OPERATOR_KEY_SECRET_ARN: !Ref OperatorKey
      Events:
        List:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/v1/capabilities"}
        Describe:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/v1/capabilities/{id}"}
        DryRun:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/v1/dry_run"}
        Invoke:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/v1/invoke"}

  CapabilitiesLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  CapabilitiesRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: own-calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt CapabilitiesLogs.Arn
              - Effect: Allow
                Action:
                  - dynamodb:BatchGetItem
                  - dynamodb:ConditionCheckItem
                  - dynamodb:DeleteItem
                  - dynamodb:PutItem
                  - dynamodb:Query
                  - dynamodb:UpdateItem
                Resource: !GetAtt BudgetTable.Arn
              - {Effect: Allow, Action: ["sns:Publish"], Resource: !Ref ApprovalTopic}
              - {Effect: Allow, Action: ["secretsmanager:GetSecretValue"], Resource: !Ref OperatorKey}

  CollectorFunction:
    Type: AWS::Serverless::Function
    # It scans for an older release's records only at first, so that release must have stopped writing by then.
    DependsOn: ToolCallFunction
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: collector}
    Properties:
      CodeUri: .
      Role: !GetAtt CollectorRole.Arn
      Timeout: 270
      LoggingConfig: {LogGroup: !Ref CollectorLogs}
      Environment:
        Variables:
          CHAIN_RPC_URL: !Ref ChainRpcUrl
          SETTLEMENT_TABLE: !Ref SettlementTable
      Events:
        EveryFiveMinutes:
          Type: Schedule
          Properties: {Schedule: rate(5 minutes)}

  CollectorLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  CollectorRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: own-calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt CollectorLogs.Arn
              - Effect: Allow
                Action:
                  - dynamodb:BatchGetItem
                  - dynamodb:DeleteItem
                  - dynamodb:PutItem
                  - dynamodb:Query
                  - dynamodb:Scan
                Resource: !GetAtt SettlementTable.Arn

  BooksFunction:
    Type: AWS::Serverless::Function
    # It can run the collector too.
    DependsOn: ToolCallFunction
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: books}
    Properties:
      CodeUri: .
      Role: !GetAtt BooksRole.Arn
      Timeout: 29
      LoggingConfig: {LogGroup: !Ref BooksLogs}
      Environment:
        Variables:
          CHAIN_RPC_URL: !Ref ChainRpcUrl
          SETTLEMENT_TABLE: !Ref SettlementTable
          OPERATOR_KEY_SECRET_ARN: !Ref OperatorKey
      Events:
        List:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/v1/payments"}
        Report:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/v1/payments/report"}
        Collect:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: ANY, Path: "/v1/payments/collect"}

  BooksLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  BooksRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: own-calls
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !GetAtt BooksLogs.Arn
              - Effect: Allow
                Action:
                  - dynamodb:BatchGetItem
                  - dynamodb:DeleteItem
                  - dynamodb:PutItem
                  - dynamodb:Query
                  - dynamodb:Scan
                Resource: !GetAtt SettlementTable.Arn
              - {Effect: Allow, Action: ["secretsmanager:GetSecretValue"], Resource: !Ref OperatorKey}

  SettlementTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      TimeToLiveSpecification: {AttributeName: expires_at, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  BudgetTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      TimeToLiveSpecification: {AttributeName: expires_at, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  OperatorKey:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: The bearer token that manages Agent Preflight's budgets and approvals.
      GenerateSecretString: {PasswordLength: 48, ExcludePunctuation: true}

  ApprovalTopic:
    Type: AWS::SNS::Topic

  ApprovalSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasApprovalEmail
    Properties:
      TopicArn: !Ref ApprovalTopic
      Protocol: email
      Endpoint: !Ref ApprovalEmail

  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties:
      TopicArn: !Ref AlarmTopic
      Protocol: email
      Endpoint: !Ref AlarmEmail

  ServerErrorAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The API answered 5xx, not counting the usage dump, which always does.
      Metrics:
        - Id: unintended
          Expression: FILL(errors, 0) - FILL(dumps, 0)
        - Id: errors
          ReturnData: false
          MetricStat:
            Period: 300
            Stat: Sum
            Metric:
              Namespace: AWS/ApiGateway
              MetricName: 5xx
              Dimensions: [{Name: ApiId, Value: !Ref Api}]
        - Id: dumps
          ReturnData: false
          MetricStat:
            Period: 300
            Stat: Sum
            Metric:
              Namespace: AWS/Lambda
              MetricName: Invocations
              Dimensions: [{Name: FunctionName, Value: !Ref UsageDumpFunction}]
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  UnresolvedSettlementAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A payment's outcome is unknown or was not recorded. See docs/payments.md.
      Namespace: !Sub AgentPreflight/${AWS::StackName}
      MetricName: UnresolvedSettlements
      Dimensions: [{Name: route, Value: /v0.2/preflight/tool-call}]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  StuckPaymentAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The collector cannot resolve a payment. Run `preflight payments collect` for the cause.
      Namespace: !Sub AgentPreflight/${AWS::StackName}
      MetricName: UnresolvedPayments
      Dimensions: [{Name: route, Value: collector}]
      Statistic: Minimum
      Period: 900
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  OwedBackAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A buyer paid twice in the last day. `preflight payments list --owed-back` shows whom to repay.
      Namespace: !Sub AgentPreflight/${AWS::StackName}
      MetricName: OwedBack
      Dimensions: [{Name: route, Value: collector}]
      Statistic: Maximum
      Period: 900
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  CollectorErrorAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The collector keeps failing, so open payments stay open. Its log says why.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref CollectorFunction}]
      Statistic: Sum
      Period: 900
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

Outputs:
  Url:
    Description: The service. Its guide is at /docs, and its MCP server at /mcp.
    Value: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
  OperatorKeyArn:
    Value: !Ref OperatorKey
  SettlementTableName:
    Value: !Ref SettlementTable
  ApprovalTopicArn:
    Value: !Ref ApprovalTopic
  AlarmTopicArn:
    Value: !Ref AlarmTopic
