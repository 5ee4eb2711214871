openapi: 3.1.0
info:
  title: Escrow
  version: "1"
  description: |
    See and settle transactions, and manage topics, groups and dead letters.

    Times are milliseconds since 1970. Lists come in pages: pass `next` back as `cursor` until it is null. A filtered
    page can be short, or even empty, before the end. Every action may be repeated without harm, is answered once it
    is durable, and is logged with who did it. Request bodies need `Content-Type: application/json`. Bytes that are
    not UTF-8 appear in text as U+FFFD.

    In a cluster each shard has its own port on every node. Any of them answers for `/cluster`, which on a single node
    is 404. The rest concerns the port's shard, named in the header `Escrow-Shard`, and a node that does not lead that
    shard answers 307 with the leader's `Location`, or 503 with `Retry-After` while it knows of none.
servers: [{ url: /api/v1 }]
security: [{ account: [] }, {}]

paths:
  /status:
    get:
      operationId: getStatus
      summary: The broker at a glance
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Status" } } } }
        default: { $ref: "#/components/responses/Error" }
  /history:
    get:
      operationId: getHistory
      summary: A sample every two seconds, for the last 15 minutes of this run
      parameters: [{ name: since, in: query, description: Only later samples, schema: { type: integer, minimum: 0 } }]
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/History" } } } }
        default: { $ref: "#/components/responses/Error" }
  /doctor:
    get:
      operationId: getFindings
      summary: What is wrong, in plain words
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Findings" } } } }
        default: { $ref: "#/components/responses/Error" }

  /transactions:
    get:
      operationId: listTransactions
      summary: Transactions. Open ones come oldest first, all others newest first
      parameters:
        - name: state
          in: query
          description: "`open` is pending, parked or held. `conflicted` is any that met a contradicting verdict"
          schema: { enum: [open, pending, parked, held, committed, rolledBack, conflicted] }
        - { name: topic, in: query, schema: { type: string } }
        - { name: group, in: query, description: Producer group, schema: { type: string } }
        - name: only
          in: query
          description: Leaves each item nothing but its `id`, which is several times quicker
          schema: { enum: [id] }
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                anyOf: [{ $ref: "#/components/schemas/TransactionPage" }, { $ref: "#/components/schemas/IdPage" }]
        default: { $ref: "#/components/responses/Error" }
  /transactions/{id}:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      operationId: getTransaction
      summary: A transaction's story
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Story" } } } }
        default: { $ref: "#/components/responses/Error" }
  /transactions/{id}/{action}:
    parameters:
      - $ref: "#/components/parameters/id"
      - { name: action, in: path, required: true, schema: { enum: [commit, rollback, recheck] } }
    post:
      operationId: actOnTransaction
      summary: Settle one transaction, or start its checks afresh. A contradiction is answered with 409
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Outcome" } } } }
        default: { $ref: "#/components/responses/Error" }
  /transactions/actions:
    post:
      operationId: actOnTransactions
      summary: The same for many
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [action, ids]
              properties: { action: { enum: [commit, rollback, recheck] }, ids: { $ref: "#/components/schemas/Ids" } }
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Outcomes" } } } }
        default: { $ref: "#/components/responses/Error" }

  /messages:
    get:
      operationId: listMessages
      summary: Messages, newest first. Needs `topic`, `q` or both
      parameters:
        - { name: topic, in: query, schema: { type: string } }
        - { name: queue, in: query, schema: { type: integer, minimum: 0 } }
        - name: after
          in: query
          description: To follow a topic, oldest first, from past this message id. `0` is the start
          schema: { type: string }
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/MessagePage" } } } }
        default: { $ref: "#/components/responses/Error" }
    post:
      operationId: sendMessage
      summary: Send a plain message. Unlike the other actions, a repeat sends another
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [topic]
              properties:
                topic: { type: string }
                body: { type: string, description: Exactly one of body and bodyBase64 }
                bodyBase64: { type: string }
                tag: { type: string }
                keys: { type: array, items: { type: string } }
                properties: { type: object, additionalProperties: { type: string } }
                queue: { type: integer, minimum: 0 }
                delayMs: { type: integer, minimum: 0 }
      responses:
        "200": { description: Stored, content: { application/json: { schema: { $ref: "#/components/schemas/Receipt" } } } }
        default: { $ref: "#/components/responses/Error" }
  /messages/{id}:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      operationId: getMessage
      summary: One message with its whole body, and what each group has made of it
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/MessageStory" } } } }
        default: { $ref: "#/components/responses/Error" }

  /dead-letters:
    get:
      operationId: listDeadLetters
      summary: Dead letters, newest first
      parameters:
        - { name: group, in: query, description: The consumer group that failed, schema: { type: string } }
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/MessagePage" } } } }
        default: { $ref: "#/components/responses/Error" }
  /dead-letters/export:
    get:
      operationId: exportDeadLetters
      summary: All dead letters with their whole bodies, oldest first
      parameters:
        - { name: group, in: query, schema: { type: string } }
        - name: format
          in: query
          description: A Message on each line, or CSV in which a cell that could be a formula starts with an apostrophe
          schema: { enum: [jsonl, csv], default: jsonl }
      responses:
        "200": { description: A download, content: { application/x-ndjson: {}, text/csv: {} } }
        default: { $ref: "#/components/responses/Error" }
  /dead-letters/actions:
    post:
      operationId: actOnDeadLetters
      summary: Replay dead letters to the group that failed, and to no other, or delete them
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [action, ids]
              properties: { action: { enum: [replay, delete] }, ids: { $ref: "#/components/schemas/Ids" } }
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Outcomes" } } } }
        default: { $ref: "#/components/responses/Error" }

  /topics:
    get:
      operationId: listTopics
      summary: Topics by name
      parameters:
        - { name: q, in: query, description: Part of the name, schema: { type: string } }
        - { name: system, in: query, description: "Include system, retry and dead-letter topics", schema: { type: boolean, default: false } }
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/TopicPage" } } } }
        default: { $ref: "#/components/responses/Error" }
  /topics/{name}:
    parameters: [{ $ref: "#/components/parameters/name" }]
    get:
      operationId: getTopic
      summary: A topic with its queues and groups
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/TopicDetail" } } } }
        default: { $ref: "#/components/responses/Error" }
    put:
      operationId: putTopic
      summary: Create a topic (with 4 queues, unless given) or change it. What is left out stays as it is
      description: With fewer queues, those that still hold messages stay readable and only take no new ones.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                queues: { type: integer, minimum: 1, maximum: 1024 }
                readable: { type: boolean }
                writable: { type: boolean }
                spread: { type: boolean, description: "Create it even if another shard has it, which is otherwise 409" }
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/TopicDetail" } } } }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: deleteTopic
      summary: Delete a topic with its messages
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Outcome" } } } }
        default: { $ref: "#/components/responses/Error" }

  /groups:
    get:
      operationId: listGroups
      summary: Consumer groups by name
      parameters:
        - { name: q, in: query, description: Part of the name, schema: { type: string } }
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/GroupPage" } } } }
        default: { $ref: "#/components/responses/Error" }
  /groups/{name}:
    parameters: [{ $ref: "#/components/parameters/name" }]
    get:
      operationId: getGroup
      summary: A consumer group with its members and progress
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/GroupDetail" } } } }
        default: { $ref: "#/components/responses/Error" }
    put:
      operationId: putGroup
      summary: Create a group or change it. What is left out stays as it is
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                consumeEnabled: { type: boolean }
                ordered: { type: boolean, description: gRPC and POP consumers get each message group in order }
                maxRetries: { type: integer, minimum: 0, maximum: 65535, description: For clients that state no limit }
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/GroupDetail" } } } }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: deleteGroup
      summary: Delete a group with its offsets and retries, which frees what it was owed. Its dead letters stay
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Outcome" } } } }
        default: { $ref: "#/components/responses/Error" }
  /groups/{name}/reset-offsets:
    parameters: [{ $ref: "#/components/parameters/name" }]
    post:
      operationId: resetOffsets
      summary: Move a group in a topic, with its consumers running or not
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [topic, to]
              properties:
                topic: { type: string }
                to: { oneOf: [{ enum: [earliest, latest] }, { type: integer, minimum: 0, description: A time }] }
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/GroupDetail" } } } }
        default: { $ref: "#/components/responses/Error" }

  /clients:
    get:
      operationId: listClients
      summary: Connected producers and consumers
      parameters: [{ $ref: "#/components/parameters/limit" }, { $ref: "#/components/parameters/cursor" }]
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/ClientPage" } } } }
        default: { $ref: "#/components/responses/Error" }

  /cluster:
    get:
      operationId: getCluster
      tags: [cluster]
      summary: Nodes, shards and what is wrong, as this node sees them
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Cluster" } } } }
        default: { $ref: "#/components/responses/Error" }
  /cluster/shards/{shard}/transfer:
    parameters: [{ name: shard, in: path, required: true, schema: { type: integer, minimum: 0 } }]
    post:
      operationId: transferShard
      tags: [cluster]
      summary: Hand the lead to another node. It answers once that serves, or within 15 s says why not
      description: Without `to` it picks the in-sync node that leads the fewest shards, so a repeat moves the lead again.
      requestBody:
        content: { application/json: { schema: { type: object, properties: { to: { type: string } } } } }
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Transfer" } } } }
        default: { $ref: "#/components/responses/Error" }
  /cluster/nodes/{name}/drain:
    parameters: [{ $ref: "#/components/parameters/name" }]
    post:
      operationId: drainNode
      tags: [cluster]
      summary: Begin moving all shards off a node, alive or not
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Outcome" } } } }
        default: { $ref: "#/components/responses/Error" }
  /cluster/nodes/{name}/undrain:
    parameters: [{ $ref: "#/components/parameters/name" }]
    post:
      operationId: undrainNode
      tags: [cluster]
      summary: Let it keep shards again
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Outcome" } } } }
        default: { $ref: "#/components/responses/Error" }
  /cluster/nodes/{name}:
    parameters: [{ $ref: "#/components/parameters/name" }]
    delete:
      operationId: removeNode
      tags: [cluster]
      summary: Forget a node that is down and keeps no shard
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Outcome" } } } }
        default: { $ref: "#/components/responses/Error" }
  /cluster/grow:
    post:
      operationId: growCluster
      tags: [cluster]
      summary: Raise the number of shards
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, required: [shards], properties: { shards: { type: integer, minimum: 1, maximum: 64 } } }
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Outcome" } } } }
        default: { $ref: "#/components/responses/Error" }

components:
  securitySchemes:
    account: { type: http, scheme: basic, description: "The access key and secret key, once accounts are set" }
  parameters:
    id: { name: id, in: path, required: true, schema: { type: string } }
    name: { name: name, in: path, required: true, schema: { type: string } }
    q: { name: q, in: query, description: "A business key, message id, offset id or transaction id, whole", schema: { type: string } }
    limit: { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 1000, default: 50 } }
    cursor: { name: cursor, in: query, schema: { type: string } }
  responses:
    Error:
      description: 307 another node leads, 400 bad request, 401 no valid account, 403 not allowed, 404 not found, 409 contradiction, 413 too large, 415 not JSON, 503 try again
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error:
                type: object
                required: [message]
                properties: { message: { type: string }, field: { type: string, description: The one at fault } }

  # Each response has every property that its schema lists, and no other. One that does not apply is null.
  schemas:
    Ids: { type: array, minItems: 1, maxItems: 1000, items: { type: string } }
    Cursor: { type: [string, "null"] }
    Outcome:
      type: object
      properties:
        id: { type: string }
        outcome: { enum: [done, unchanged, refused] }
        message: { type: [string, "null"], description: Why it was refused }
    Outcomes:
      type: object
      properties: { results: { type: array, items: { $ref: "#/components/schemas/Outcome" } } }

    Status:
      type: object
      properties:
        version: { type: string }
        brokerName: { type: string }
        clusterName: { type: string }
        node: { type: [string, "null"], description: Null without a cluster }
        shard: { type: integer }
        nameServerPort: { type: integer }
        brokerPort: { type: integer }
        advertisedHost: { type: [string, "null"], description: "The host that routes name, if `brokerIP1` is set" }
        durability: { enum: [SYNC_FLUSH, ASYNC_FLUSH] }
        startedAt: { type: integer }
        now: { type: integer }
        user: { type: [string, "null"], description: Null without accounts }
        mayAct: { type: boolean, description: False for a read-only account }
        pending: { type: integer }
        parked: { type: integer }
        held: { type: integer }
        conflicted: { type: integer, description: Retained transactions that met a contradicting verdict }
        oldestPendingAgeMs: { type: integer }
        timers: { type: integer }
        lag: { type: integer, description: "Unconsumed messages, summed over groups" }
        deadLetters: { type: integer }
        topics: { type: integer }
        groups: { type: integer }
        connections: { type: integer }
        diskUsedBytes: { type: integer }
        diskAvailableBytes: { type: integer }
        refusingSends: { type: boolean }
        totals:
          type: object
          description: Since `startedAt`
          properties:
            published: { type: integer }
            delivered: { type: integer }
            committed: { type: integer }
            rolledBack: { type: integer }
            checks: { type: integer }
            conflicts: { type: integer }
            deadLetters: { type: integer }
            refusedSends: { type: integer }
    History:
      type: object
      properties:
        samples:
          type: array
          items:
            type: object
            properties:
              time: { type: integer }
              publishedPerSecond: { type: number }
              deliveredPerSecond: { type: number }
              committedPerSecond: { type: number }
              rolledBackPerSecond: { type: number }
              checksPerSecond: { type: number }
              conflictsPerSecond: { type: number }
              pending: { type: integer }
              parked: { type: integer }
              oldestPendingAgeMs: { type: integer }
              lag: { type: integer }
              deadLetters: { type: integer }
              diskUsedBytes: { type: integer }
    Finding:
      type: object
      properties:
        kind:
          enum: [parkedTransactions, noProducer, sharedProducerGroup, disagreeingSubscriptions, missingTopic, groupHoldsDisk, diskFull, deadLetters, conflicts,
                 clusterEtcdUnreachable, clusterOutage, clusterOutOfSync, clusterTooFewReplicas, clusterDraining, clusterNodeDown, clusterNodesDiffer]
        severity: { enum: [error, warning] }
        subject: { type: [string, "null"], description: The group that it is about }
        count: { type: integer, description: "Of transactions, messages or members" }
        message: { type: string }
        advice: { type: string }
    Findings:
      type: object
      properties: { findings: { type: array, items: { $ref: "#/components/schemas/Finding" } } }

    Shard:
      type: object
      properties:
        shard: { type: integer }
        brokerName: { type: string }
        epoch: { type: integer }
        leader: { type: [string, "null"], description: The latest that etcd names }
        leaderUrl: { type: [string, "null"], description: Of its HTTP port for this shard }
        inSync: { type: array, items: { type: string }, description: The nodes that hold all that was acknowledged }
        nodes: { type: array, items: { type: string }, description: The nodes that are to keep a replica }
        role: { enum: [none, recovering, seeking, follower, leader], description: Of the node that answers }
        serving: { type: boolean, description: "A node whose role is `none` knows only whether the leader is alive" }
        outage: { type: [string, "null"], description: Why it is not serving }
        lagBytes:
          type: object
          description: By node. Null unless both it and the node that answers are linked to the leader
          additionalProperties: { type: [integer, "null"] }
    Transfer:
      type: object
      properties: { outcome: { enum: [done, unchanged] }, shard: { $ref: "#/components/schemas/Shard" } }
    Node:
      type: object
      properties:
        name: { type: string }
        alive: { type: boolean, description: It holds a lease in etcd }
        draining: { type: boolean }
        address: { type: string, description: Where its peers reach it }
        url: { type: [string, "null"], description: Of its HTTP port for shard 0 }
        release: { type: string }
        replicas: { type: integer }
        minInSyncReplicas: { type: integer }
    Cluster:
      type: object
      properties:
        clusterName: { type: string }
        node: { type: string, description: The one that answers }
        shard: { type: integer, description: The one whose port this is }
        user: { type: [string, "null"] }
        mayAct: { type: boolean }
        settled: { type: boolean, description: "Every shard serves and has all its replicas in sync, so a node may be stopped" }
        etcd: { type: object, properties: { reachable: { type: boolean }, trouble: { type: [string, "null"] } } }
        nodes: { type: array, items: { $ref: "#/components/schemas/Node" } }
        shards: { type: array, items: { $ref: "#/components/schemas/Shard" } }
        findings: { type: array, items: { $ref: "#/components/schemas/Finding" } }

    Content:
      type: object
      properties:
        messageId: { type: string, description: "The id that applications see, `UNIQ_KEY`" }
        tag: { type: [string, "null"] }
        keys: { type: array, items: { type: string } }
        properties: { type: object, additionalProperties: { type: string } }
        bornAt: { type: integer }
        bornHost: { type: string }
        body: { type: string, description: "Decompressed. Lists have the first 1,024 bytes, and a single item 4 MiB" }
        bodyEncoding: { enum: [utf8, base64] }
        bodyTruncated: { type: boolean }
        storedBytes: { type: integer }
    Transaction:
      type: object
      properties:
        id: { type: string }
        state:
          enum: [pending, parked, held, committed, rolledBack]
          description: "`held` is committed, and waits for an earlier message with its order key"
        topic: { type: string }
        group: { type: [string, "null"], description: The producer group }
        storedAt: { type: integer }
        decidedAt: { type: [integer, "null"] }
        decidedBy: { enum: [sender, check, operator, null] }
        checks: { type: integer }
        nextCheckAt: { type: [integer, "null"] }
        producerConnected: { type: boolean, description: Whether a member of its group is there to ask }
        doubted: { type: boolean, description: "A check said ROLLBACK, which is not final yet" }
        fenced: { type: boolean, description: "The check that rolled it back shut its local transaction out" }
        messages: { type: integer, description: "How many share its verdict. Each is listed" }
        decidedWith: { type: [string, "null"], description: "The first of them, unless it is this one" }
        conflicted: { type: boolean }
        content: { oneOf: [{ $ref: "#/components/schemas/Content" }, { type: "null" }], description: Null once expired }
    TransactionPage:
      type: object
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/Transaction" } }
        next: { $ref: "#/components/schemas/Cursor" }
    IdPage:
      type: object
      properties:
        items: { type: array, items: { type: object, properties: { id: { type: string } } } }
        next: { $ref: "#/components/schemas/Cursor" }
    Story:
      type: object
      properties:
        transaction: { $ref: "#/components/schemas/Transaction" }
        events:
          type: array
          description: Oldest first. The newest 1,000 that the log retains
          items:
            type: object
            properties:
              time: { type: integer }
              kind:
                enum: [stored, asked, unknown, commit, rollback, parked, givenUp, recheck, scheduled, published]
                description: "`givenUp` is the rollback that follows a check's ROLLBACK once asking has ended"
              source: { enum: [sender, check, operator, null] }
              who: { type: [string, "null"], description: "The producer that sent or was asked, or the operator" }
              conflict: { type: boolean, description: It contradicted the verdict before it }
              final: { type: boolean, description: False for a rollback that is only a doubt }
        delivery:
          oneOf: [{ $ref: "#/components/schemas/Delivery" }, { type: "null" }]
          description: Null until it is published or scheduled
    Delivery:
      type: object
      properties:
        id: { type: string, description: "For `/messages/{id}`" }
        queue: { type: integer }
        offset: { type: [integer, "null"], description: Null while it is delayed }
        groups:
          type: array
          description: The clustering groups that subscribe to the topic
          items:
            type: object
            properties:
              group: { type: string }
              state: { enum: [waiting, consumed, filtered, retrying, dead, discarded] }
              attempts: { type: integer, description: Failed deliveries }
              nextAttemptAt: { type: [integer, "null"] }
              deadLetterId: { type: [string, "null"] }

    Message:
      type: object
      properties:
        id: { type: string }
        topic: { type: string, description: "Where it was sent, also for a retry or dead letter" }
        queue: { type: integer }
        offset: { type: [integer, "null"], description: Null while it is delayed }
        storedAt: { type: integer }
        attempts: { type: integer }
        group: { type: [string, "null"], description: For a retry or dead letter }
        deadReason: { enum: [retriesExhausted, rejected, passedOver, null] }
        content: { $ref: "#/components/schemas/Content" }
    MessagePage:
      type: object
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/Message" } }
        next: { $ref: "#/components/schemas/Cursor" }
    MessageStory:
      type: object
      properties:
        message: { $ref: "#/components/schemas/Message" }
        transactionId: { type: [string, "null"] }
        delivery: { $ref: "#/components/schemas/Delivery" }
    Receipt:
      type: object
      properties: { id: { type: string }, topic: { type: string }, queue: { type: integer } }

    Topic:
      type: object
      properties:
        name: { type: string }
        system: { type: boolean }
        queues: { type: integer }
        readable: { type: boolean }
        writable: { type: boolean }
        messages: { type: integer, description: Retained }
        lastMessageAt: { type: [integer, "null"] }
    TopicPage:
      type: object
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/Topic" } }
        next: { $ref: "#/components/schemas/Cursor" }
    TopicDetail:
      type: object
      properties:
        topic: { $ref: "#/components/schemas/Topic" }
        queues:
          type: array
          items: { type: object, properties: { queue: { type: integer }, begin: { type: integer }, end: { type: integer } } }
        groups:
          type: array
          items: { type: object, properties: { group: { type: string }, lag: { type: integer } } }

    Group:
      type: object
      properties:
        name: { type: string }
        consumeEnabled: { type: boolean }
        ordered: { type: boolean }
        maxRetries: { type: integer }
        members: { type: integer }
        topics: { type: array, items: { type: string } }
        lag: { type: integer }
        deadLetters: { type: integer }
        disagreement: { type: [string, "null"] }
    GroupPage:
      type: object
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/Group" } }
        next: { $ref: "#/components/schemas/Cursor" }
    GroupDetail:
      type: object
      properties:
        group: { $ref: "#/components/schemas/Group" }
        members: { type: array, items: { $ref: "#/components/schemas/Client" } }
        subscriptions:
          type: array
          items:
            type: object
            properties:
              topic: { type: string }
              filterType: { enum: [TAG, SQL92] }
              filter: { type: string }
              broadcast: { type: boolean }
              lag: { type: integer }
              queues:
                type: array
                items:
                  type: object
                  properties: { queue: { type: integer }, offset: { type: [integer, "null"] }, end: { type: integer }, lag: { type: integer } }
    Client:
      type: object
      properties:
        id: { type: string, description: "Its client id, or its address before its first heartbeat" }
        address: { type: string }
        language: { type: [string, "null"] }
        producerGroups: { type: array, items: { type: string } }
        consumerGroups: { type: array, items: { type: string } }
    ClientPage:
      type: object
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/Client" } }
        next: { $ref: "#/components/schemas/Cursor" }
