openapi: 3.1.0
info:
  title: autoloop
  version: "1"
  description: Send events, read the state, answer questions and steer rules.
security: [{key: []}]
paths:
  /v1/events:
    post:
      summary: Send an event. It is on disk when the answer comes.
      parameters: [$ref: "#/components/parameters/source"]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Event"}}}
      responses:
        "200":
          description: Taken, or taken before.
          content: {application/json: {schema: {$ref: "#/components/schemas/Taken"}}}
        default: &refused {$ref: "#/components/responses/Refused"}
  /v1/events/{event}:
    get:
      summary: What has come of an event. Another source's is not found.
      parameters: [{name: event, in: path, required: true, schema: &number {type: integer, minimum: 1}}]
      responses:
        "200":
          description: Its rules and their runs.
          content:
            application/json:
              schema:
                type: object
                required: [event, routed, paused, runs]
                properties:
                  event: *number
                  routed: &names {type: array, items: {type: string}}
                  paused: *names
                  runs: {type: array, items: {$ref: "#/components/schemas/Progress"}}
        default: *refused
  /v1/tell:
    post:
      summary: Send a notice, once for each `key`.
      parameters: [$ref: "#/components/parameters/source"]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [key, text]
              properties:
                key: &id {type: string, maxLength: 200, pattern: '\S'}
                text: {type: string, maxLength: 4000, pattern: '\S'}
      responses:
        "200":
          description: Told, or told before.
          content:
            application/json:
              schema:
                type: object
                required: [card, duplicate]
                properties: {card: *number, duplicate: {type: boolean}}
        default: *refused
  /v1/in/{source}:
    post:
      summary: Another service's webhook, proven as its source's adapter requires.
      security: []
      parameters: [{name: source, in: path, required: true, schema: {type: string}}]
      requestBody:
        required: true
        content: {application/json: {schema: {type: object}}}
      responses:
        "200":
          description: Each event that it held.
          content:
            application/json:
              schema:
                type: object
                required: [events]
                properties: {events: {type: array, items: {$ref: "#/components/schemas/Taken"}}}
        default: *refused
  /v1/state:
    get:
      summary: One snapshot. For owners.
      responses:
        "200":
          description: What `autoloop status --json` has, and the place in the log.
          content:
            application/json:
              schema:
                type: object
                required: [seq, now, totals, cards, runs, timers, spending, unrouted, pauses]
                properties:
                  seq: {type: integer, minimum: 0}
                  now: {type: string, format: date-time}
                  totals: {type: object, additionalProperties: {type: integer}}
                  cards: &cards {type: array, items: {$ref: "#/components/schemas/Card"}}
                additionalProperties: {type: array, items: {type: object}}
        default: *refused
  /v1/stream:
    get:
      summary: The log as server-sent events, with no gap and no repeat. For owners.
      parameters:
        - {name: after, in: query, schema: {type: integer, minimum: 0, default: 0}}
        - {name: Last-Event-ID, in: header, schema: {type: integer, minimum: 0}}
      responses:
        "200":
          description: An event named `fact` for each fact. It goes on until the client leaves.
          content: {text/event-stream: {}}
        default: *refused
  /v1/cards:
    get:
      summary: The latest 500 open cards. For owners.
      responses:
        "200":
          description: Oldest first.
          content:
            application/json:
              schema: {type: object, required: [cards], properties: {cards: *cards}}
        default: *refused
  /v1/deliveries:
    get:
      summary: Up to 500 open deliveries, then the latest 100 that are over. For owners.
      responses:
        "200":
          description: In each part, the most recently changed first.
          content:
            application/json:
              schema:
                type: object
                required: [deliveries]
                properties:
                  deliveries: {type: array, items: {$ref: "#/components/schemas/Delivery"}}
        default: *refused
  /v1/deliveries/{owner}/{repo}/{number}:
    get:
      summary: A pull request's latest delivery, as `autoloop why --json` prints it. For owners.
      parameters:
        - {name: owner, in: path, required: true, schema: {type: string}}
        - {name: repo, in: path, required: true, schema: {type: string}}
        - {name: number, in: path, required: true, schema: *number}
      responses:
        "200":
          description: With its `facts` and `causes`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Delivery"}}}
        default: *refused
  /v1/cards/{card}/answer:
    post:
      summary: Answer a question with an option, with words, or with both. For owners.
      parameters: [&card {name: card, in: path, required: true, schema: *number}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                choice: {type: [integer, "null"], minimum: 0, maximum: 4, description: From 0.}
                text: &text {type: [string, "null"], maxLength: 4000}
      responses: &closed
        "200":
          description: The card is closed.
          content:
            application/json:
              schema: {type: object, required: [card], properties: {card: *number}}
        default: *refused
  /v1/cards/{card}/resolve:
    post:
      summary: Close a card with no answer. For owners.
      parameters: [*card]
      requestBody:
        content:
          application/json:
            schema: {type: object, additionalProperties: false, properties: {reason: *text}}
      responses: *closed
  /v1/runs/{run}/cancel:
    post:
      summary: Stop a run. For owners.
      parameters: [{name: run, in: path, required: true, schema: *number}]
      responses:
        "200":
          description: It is cancelled.
          content:
            application/json:
              schema: {type: object, required: [run], properties: {run: *number}}
        default: *refused
  /v1/rules/{rule}/pause:
    post:
      summary: Hold a rule's runs. For owners.
      parameters: [&rule {name: rule, in: path, required: true, schema: {type: string}}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                reason: *text
                until: &time {type: [string, "null"], format: date-time}
      responses:
        "200":
          description: It is paused.
          content:
            application/json:
              schema:
                type: object
                required: [rule, paused]
                properties:
                  rule: {type: string}
                  paused: {type: object, properties: {by: {type: string}, until: *time}}
        default: *refused
  /v1/rules/{rule}/resume:
    post:
      summary: End a rule's pause. For owners.
      parameters: [*rule]
      responses:
        "200":
          description: It is not paused.
          content:
            application/json:
              schema:
                type: object
                required: [rule, changed]
                properties: {rule: {type: string}, changed: {type: boolean}}
        default: *refused
  /v1/rules/{rule}/run:
    post:
      summary: Start a rule now, unless it is paused. For owners.
      parameters: [*rule]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                subject: &subject {type: [string, "null"], maxLength: 100, pattern: "^[A-Za-z0-9#._:/@-]*$"}
                reason: *text
      responses:
        "200":
          description: The event that stands for the request, and the run that it joined.
          content:
            application/json:
              schema:
                type: object
                required: [event, run]
                properties: {event: *number, run: *number}
        default: *refused
components:
  securitySchemes:
    key: {type: http, scheme: bearer, description: From `autoloop key create`.}
  parameters:
    source:
      name: source
      in: query
      description: For an owner's key, whom it speaks for. The default is the key's name.
      schema: {type: string, minLength: 1, maxLength: 255}
  responses:
    Refused:
      description: >-
        400 an invalid field; 401 no valid key or signature; 403 the wrong kind of key; 404 no such
        thing; 409 too late, or paused; 413 too large; 503 the database is down, so send it again.
      content:
        application/json:
          schema: {type: object, required: [error], properties: {error: {type: string}}}
  schemas:
    Event:
      type: object
      additionalProperties: false
      required: [id, type]
      properties:
        id: *id
        type: {type: string, maxLength: 64, pattern: "^[a-z][a-z0-9_.-]*$"}
        subject: *subject
        summary: {type: [string, "null"], maxLength: 200}
        detail: *text
        link:
          type: [string, "null"]
          maxLength: 500
          pattern: '^(https?://[A-Za-z0-9._~:/?#\[\]@!$&()*+,;=%-]+)?$'
        hops: {type: [integer, "null"], minimum: 0, maximum: 1000000}
    Taken:
      type: object
      required: [event, duplicate, routed]
      properties: {event: *number, duplicate: {type: boolean}, routed: *names}
    Progress:
      type: object
      required: [run, rule, state, attempts, error, finishedAt, summary, events]
      properties:
        run: *number
        rule: {type: string}
        state: {enum: [queued, claimed, done, nothing, cancelled]}
        attempts: {type: integer, description: How often it has started.}
        error: {type: [string, "null"]}
        finishedAt: *time
        summary: {type: [string, "null"]}
        events: {type: array, items: {type: object}, description: Those that its receipt raised.}
    Delivery:
      type: object
      required: [subject, status, step, reason, proof, head_sha, merge_sha]
      properties:
        subject: {type: string, examples: ["acme/shop#12"]}
        status: {enum: [waiting, blocked, withdrawn, delivered, failed]}
        step: {enum: [review, checks, merge, deploy, live]}
        reason: {type: string}
        proof: {enum: [merged, deployed, live, null]}
        head_sha: {type: [string, "null"]}
        merge_sha: {type: [string, "null"]}
        steps: {type: array, items: {type: object}}
        facts: {type: array, items: {type: object}}
    Card:
      type: object
      required: [card, id, kind, subject, title, text, options]
      properties:
        card: *number
        id: {type: string, examples: [Q12]}
        kind: {enum: [question, notice]}
        subject: {type: string}
        title: {type: string}
        text: {type: string}
        options: *names
        recommend: {type: integer}
        approval: {type: boolean}
        opened_at: *time
