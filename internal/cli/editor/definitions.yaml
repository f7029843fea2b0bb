# The JSON Schemas of a pack's files, in draft 7. Those named "… file" and "fact line" are the roots.
# Precept reads a scalar by its text, so wherever an editor could see a number or a bool, that is allowed.

text: &text {type: [string, number, boolean]}
flag: &flag {type: boolean}
texts: &texts {type: [string, number, boolean, array], items: *text}
name: &name {type: [string, number], pattern: '^\w[\w.:/-]{0,199}$'}
identifier: &identifier {type: string, pattern: '^[A-Za-z_]\w{0,99}$'}
time: &time {type: string, pattern: '^\d{4}-\d\d-\d\d([Tt ]\d\d:\d\d(:\d\d([.,]\d+)?)? ?([Zz]|UTC|[+-]\d\d(:?\d\d)?))?$'}
start: &start {anyOf: [{const: always}, *time]}
duration: &duration {type: string, pattern: '^(\d+d|([\d.]+(h|m|s|ms|us|µs|ns))+)$'}
expressions: &expressions {type: object, propertyNames: *identifier, additionalProperties: *text}

schema file:
  title: Precept schema
  description: Who may assert facts, what the graph holds, and which actions agents may propose.
  type: object
  additionalProperties: false
  properties:
    sources: {description: "The systems that assert facts, by name.", type: object, propertyNames: *name, additionalProperties: {$ref: source}}
    records:
      description: Named groups of fields, for use as a type.
      type: object
      propertyNames: *identifier
      additionalProperties: {$ref: arguments}
    nodes:
      description: The types of node, each with its properties.
      type: object
      propertyNames: *identifier
      additionalProperties:
        type: [object, "null"]
        propertyNames: *identifier
        additionalProperties: {if: {type: object}, then: {$ref: property}, else: {$ref: type}}
    edges: {description: "The kinds of edge, by name.", type: object, propertyNames: *identifier, additionalProperties: {$ref: edge}}
    pack: {description: "The pack's name, by which a tenant knows it again. The default is its folder's.", type: string}
    principal: {<<: *texts, description: The node type or types that agents act for.}
    staff: {<<: *texts, description: "The principal types whose people may be reviewers too. A reviewer must then be one of them, to approve."}
    actions: {description: "What agents may propose, by name.", type: object, propertyNames: *name, additionalProperties: {$ref: action}}

source:
  type: object
  additionalProperties: false
  required: [feeds]
  properties:
    feeds: {<<: *texts, description: 'What it may assert: types, Type.property, edges, or "*". An absence is known only once every feeder has covered it.'}
    rank: {type: integer, description: "Where sources disagree, the higher rank wins. Default: 0."}
    fresh_for:
      description: "How long its word stays fresh, such as 90m or 30d, or ever. After that its values are unknown. Default: until the source has been silent for 30 days."
      type: string
      pattern: '^(ever|\d+d|([\d.]+(h|m|s|ms|us|µs|ns))+)$'
    lag: {<<: *duration, description: "How long after an action is done its facts may not show it, such as 1h or 0s. Required if it feeds a field that an action changes."}

type:
  description: A scalar type, list<T>, map<T>, a record's name or, in an argument, a node type.
  type: string
  examples: [string, bool, int, decimal, money, date, timestamp, duration, list<string>, map<string>]

edge property:
  type: object
  additionalProperties: false
  required: [type]
  properties: &field
    type: {$ref: type}
    optional: {<<: *flag, description: It may have no value.}
    personal: {<<: *flag, description: "It is stored so that it can be erased, and no error quotes it."}
    enum: {<<: *texts, minItems: 1, description: The only strings that it may hold.}
    signed: {<<: *flag, description: "As an argument, this money or decimal may be negative."}

property:
  type: object
  additionalProperties: false
  required: [type]
  properties:
    <<: *field
    indexed: {<<: *flag, description: "Rules can search by it with find. For a string, int, bool or date that is not personal."}

action argument:
  type: object
  additionalProperties: false
  required: [type]
  properties:
    <<: *field
    nullable: &nullable {<<: *flag, description: "It may be left out or be null, and rules can tell which."}
    candidates: {<<: *text, description: "For nodes: an expression for those that a list of options tries. The default is the principal and its neighbours."}

argument:
  type: object
  additionalProperties: false
  required: [type]
  properties:
    <<: *field
    nullable: *nullable

arguments:
  description: Its fields, each a type or a mapping with one.
  type: [object, "null"]
  additionalProperties: {if: {type: object}, then: {$ref: argument}, else: {$ref: type}}

edge:
  type: object
  additionalProperties: false
  required: [from, to]
  properties:
    from: {<<: *texts, description: The node type or types of its near end.}
    to: {<<: *texts, description: The node type or types of its far end.}
    one: {<<: *flag, description: "It reads as one node, not a list, and a new end replaces the old."}
    optional: {<<: *flag, description: A "one" edge may have no end.}
    inverse: {<<: *identifier, description: The name of the list by which the far end reads it.}
    merge: {enum: [union, rank], description: "Whether the list is what any source says, or what the highest-ranked say. Default: union."}
    props:
      description: The edge's own fields.
      type: object
      additionalProperties: {if: {type: object}, then: {$ref: edge property}, else: {$ref: type}}

action:
  type: object
  additionalProperties: false
  required: [effect]
  properties:
    effect: {enum: [read, reversible, irreversible], description: What the action does to the world. A grant can name effects in place of actions.}
    args:
      description: Its arguments, each a type or a mapping with one.
      type: [object, "null"]
      additionalProperties: {if: {type: object}, then: {$ref: action argument}, else: {$ref: type}}
    about: {<<: *texts, description: "Expressions for further nodes that its decisions link to, so that prior can count them there."}
    redeem: {enum: [optional, required], description: "With required, each ALLOW has a permit, and stops counting if that runs out unspent."}
    changes: {description: "What it does to the graph. Later decisions read that, until the sources show it.", type: array, items: {$ref: change}}
    record: {<<: *text, description: "Where the tool's result has the id of the node that it creates, such as refund.id."}
    runs_within: {<<: *duration, description: "How long after its ALLOW it may still run, such as 10m. Without it, a change is pending until its outcome is reported."}

change:
  type: object
  additionalProperties: false
  oneOf:
    - {required: [node], anyOf: [{required: [set]}, {required: [add]}, {required: [subtract]}]}
    - {required: [create, set], properties: {add: false, subtract: false}}
  not: {required: [node, create]}
  properties:
    each: {<<: *text, description: "A list. The change is made for each of its items, which is item."}
    when: {<<: *text, description: "A condition, without which nothing changes."}
    node: {<<: *text, description: "An expression for the node that changes, such as args.order."}
    create: {<<: *identifier, description: The type of the node that the action creates.}
    set: {<<: *expressions, description: 'An expression for the new value of each property or "one" edge.'}
    add: {<<: *expressions, description: An expression for what is added to each property.}
    subtract: {<<: *expressions, description: An expression for what is subtracted from each property.}

policy file:
  title: Precept policy
  description: One version of a policy, or a set of shared definitions. Separate several with ---.
  if: {required: [definitions]}
  then: {$ref: shared definitions}
  else: {$ref: policy}

shared definitions:
  type: object
  additionalProperties: false
  required: [definitions, let]
  properties:
    definitions: {<<: *name, description: "The set's name, for a policy's use."}
    let: {<<: *expressions, description: Names for expressions. A version takes a copy of those that it reaches.}

policy:
  type: object
  additionalProperties: false
  required: [policy, version]
  allOf:
    - if: {required: [version], properties: {version: {minimum: 2}}}
      then: {required: [valid_from]}
    - if: {required: [retired], properties: {retired: {const: true}}}
      else: {oneOf: [{required: [permits]}, {required: [restricts]}, {required: [amends]}]}
  properties:
    policy: {<<: *name, description: "Its name, which all its versions share."}
    version: {type: integer, minimum: 1, description: A version never changes once it is loaded. The highest that is valid governs.}
    valid_from: {<<: *start, description: "When it starts: a date (midnight UTC), a timestamp, or always. Versions after the first need it."}
    valid_to: {<<: *time, description: The first moment at which it is no longer valid.}
    shadow: {<<: *flag, description: "This version is evaluated and recorded, and never governs."}
    retired: {<<: *flag, description: "While this version is in force, the policy has ended."}
    cites: {<<: *text, description: "The text that it rests on, such as a clause."}
    permits: {<<: *texts, description: Actions to which it can say yes. An action that nothing permits is denied.}
    restricts: {<<: *texts, description: 'Actions to which it can only say no, or "*" for all.'}
    amends: {<<: *texts, description: Actions for which its rules can override those of other policies.}
    scope: {<<: *text, description: "A condition: the requests that it is for. Default: all."}
    clock: {<<: *text, description: "The time at which the version is picked, such as args.order.placed_at. The same in all versions. Default: now."}
    timezone: {type: string, description: "The IANA zone of today. Default: UTC."}
    use: {<<: *texts, description: Sets of shared definitions.}
    let: {<<: *expressions, description: Names for expressions. Each is evaluated at most once.}
    rules: {description: What must hold., if: {type: array}, then: {items: {$ref: rule}}, else: {$ref: rule}}

rule:
  type: object
  additionalProperties: false
  required: [id]
  allOf:
    - if: {required: [obligations]}
      else: {required: [require]}
    - if: {required: [floor], properties: {floor: {const: true}}}
      then: {properties: {else: {const: deny}, approvers: false, quorum: false}}
    - if: {required: [else], properties: {else: {const: confirm}}}
      then: {required: [because], properties: {confidential: {const: false}, approvers: false, quorum: false}}
  properties:
    id: {<<: *name, description: "Its name in the policy. Elsewhere it is policy#id."}
    when: {<<: *text, description: "A guard: the rule applies only where this is true."}
    require: {<<: *text, description: 'What must be true. Unknown gives REVIEW. Quote an expression that starts with "!" or holds ": ".'}
    else: {enum: [deny, review, confirm], description: "The verdict where it is false. confirm is a REVIEW that only the principal can lift. Default: deny."}
    because: {<<: *text, description: "What the agent is told. ${…} holds an expression."}
    remedy: {<<: *text, description: "What the agent can do instead. ${…} holds an expression."}
    cites: {<<: *text, description: "Its own citation. Default: the policy's."}
    floor: {<<: *flag, description: "Nothing overrides it, nobody can approve it, and it applies whichever version the clock picks."}
    confidential: {<<: *flag, description: "An agent gets a neutral text in place of its name, message and remedy."}
    overrides:
      description: "Rules, as policy#id, that it replaces wherever it applies. Only in a policy that amends."
      type: [string, array]
      pattern: &rule-name '^[^#\s]+#[^#\s]+$'
      items: {type: string, pattern: *rule-name}
    obligations: {type: object, additionalProperties: *text, description: "Duties that it attaches to an ALLOW, each a name and an expression."}
    approvers: {<<: *name, description: "The group that must approve its REVIEW. Default: any reviewer."}
    quorum: {type: integer, minimum: 1, maximum: 20, description: "How many of them must. Default: 1."}

map file:
  title: Precept map
  description: How the rows of an export, or the payload of an event, become facts.
  type: object
  additionalProperties: false
  required: [map, source, columns, facts]
  properties:
    map: {<<: *name, description: "Its name, for --map and /events/."}
    source: {<<: *name, description: The schema's source that asserts its facts.}
    columns: {$ref: columns}
    facts: {description: The lines that each row gives., if: {type: array}, then: {minItems: 1, items: {$ref: template}}, else: {$ref: template}}
    missing: &missing {enum: [error, blank, unsaid], description: "What it means that the file lacks a column: an error (the default), no value, or nothing said."}
    let: &let {description: "Names for expressions, or a list of such mappings.", if: {type: array}, then: {items: *expressions}, else: *expressions}
    when: {<<: *text, description: "A condition: which rows count."}
    group: {<<: *text, description: "Rows with the same value of this are numbered from 1, as position."}
    same: {<<: *text, description: What the rows of one group must agree on.}
    checks: {description: What must be true of every row., if: {type: array}, then: {items: {$ref: check}}, else: {$ref: check}}
    as_of: &as-of {<<: *text, description: "An expression for when the source knew it. Default: the time of the load."}
    ref: &ref {<<: *text, description: "An expression for the source's own reference, which traces show."}
    decision: &decision {<<: *text, description: "An expression for the id of the ALLOW that the row came from. Any other text names none."}
    sequence: {<<: *text, description: "An expression for an int that orders rows with the same as_of. The highest wins."}
    envelope: {enum: [debezium], description: "Each row comes within a change event, which dates it and may delete it."}
    table: &table {<<: *text, description: "With an envelope: the table whose rows give the fact, as in orders or public.orders."}
    snapshot: {<<: *texts, description: The types and edges that a full export lists in full.}
    header: {<<: *texts, description: The columns of a table that has no header row.}
    nulls: {type: [string, number, boolean, array], description: "Texts that stand for a blank, such as N/A."}
    current: {type: boolean, description: "A file shows that its source still speaks, however old the dates of its rows."}
    not_nulls: {type: [string, number, boolean, array], description: "Real ids that look like marks for no value, such as NA for Namibia."}
    within: {<<: *text, description: "The path of the list of rows in a JSON object, such as result.items."}
    format: {enum: [csv, tsv, xlsx, json, jsonl], description: "Default: by the file's extension, else by its first bytes."}
    encoding: {<<: *text, description: "Such as windows-1252. Default: UTF-8."}
    delimiter: {<<: *text, description: "One mark, or tab. Default: whichever gives the map's headers."}
    sheet: {<<: *text, description: "A sheet's name. Default: the one that has the map's columns."}
    decimal: {enum: [point, comma], description: The decimal mark.}
    percent: {enum: [points, fraction], description: "Whether 25% is 25 or 0.25."}
    date_order: {enum: [dmy, mdy, ymd], description: "The order of day, month and year."}
    first_year: {type: integer, description: The first of the hundred years that two-digit years are in.}
    timezone: {type: string, description: The IANA zone of times that have no offset.}
    skip_rows: {type: integer, minimum: 0, description: How many lines come before the header.}
    skip_footer: {type: integer, minimum: 0, description: How many rows come after the data.}

columns:
  description: What is taken from each row. Each is a header, a list of them, a mapping, or empty for the header of its own name.
  type: object
  additionalProperties: {if: {type: object}, then: {$ref: column}}

column:
  type: object
  additionalProperties: false
  if: {required: [type], properties: {type: {enum: [money, list<money>]}}}
  then: {required: [currency]}
  properties:
    from: {<<: *texts, description: "A header, or in JSON a path. Of a list, the first that is there."}
    type:
      description: "Default: string. Records and lists are for JSON."
      type: string
      pattern: '^(list<)?(string|bool|int|decimal|money|date|timestamp|duration|record)>?$'
      examples: [string, bool, int, decimal, money, date, timestamp, duration, record, list<record>]
    currency: {type: string, description: "For money: a code, or another column, as in row.currency."}
    fields: {$ref: columns}
    encoded: {type: string, pattern: '^(base64 -?\d+|text|days|ms|us|ns)$', description: "How a change event with no schema sends it: base64 and a scale, text, days, ms, us or ns."}
    optional: {<<: *flag, description: The cell may be blank.}
    missing: *missing
    personal: {<<: *flag, description: "No message quotes it, and it can become an id only through hash()."}

check:
  type: object
  additionalProperties: false
  required: [require, because]
  properties:
    require: {<<: *text, description: "A condition. A row for which it is false fails the load."}
    because: {<<: *text, description: The error's text.}

template:
  if: {required: [edge]}
  then: {$ref: edge template}
  else: {if: {required: [covers]}, then: {$ref: covers template}, else: {$ref: node template}}

end: &end {type: object, minProperties: 1, maxProperties: 1, additionalProperties: *text}

node template:
  type: object
  additionalProperties: false
  required: [node]
  properties:
    <<: &template
      each: {<<: *text, description: "A list. There is a line for each of its items, which is item."}
      let: *let
      when: {<<: *text, description: "A condition, without which the row gives no such line."}
      ref: *ref
      decision: *decision
      table: *table
      as_of: *as-of
      valid_from: {<<: *text, description: "An expression for when it starts to hold, or always. Default: its as_of."}
      valid_to: {<<: *text, description: An expression for the first moment at which it no longer holds.}
      retract: {<<: *text, description: "A condition. Where it is true, the node or the edge is withdrawn whole."}
      correction: &correction {<<: *flag, description: It replaces what the source said over its own interval only.}
    node: {<<: *end, description: "Its type and an expression for its id, as in {Order: row.number}."}
    props: &props {<<: *expressions, description: An expression for each property.}

edge template:
  type: object
  additionalProperties: false
  required: [edge, from, to]
  properties:
    <<: *template
    edge: &edge-name {type: string, description: The edge's name in the schema.}
    from: {<<: *end, description: "The near end, as in {Order: row.number}."}
    to: {<<: *end, description: "The far end, as in {Customer: row.customer}."}
    key: {<<: *text, description: An expression that tells parallel edges apart.}
    moves: &moves {<<: *flag, description: "The key names the edge wherever its ends are, so a later line with other ends replaces it."}
    props: *props

covers template:
  type: object
  additionalProperties: false
  required: [covers, of]
  properties:
    <<: *template
    covers: {<<: *texts, description: The node's fields of which the row tells all that the source knows.}
    of: {<<: *end, description: "The node, as in {Order: row.number}."}
    snapshot: &snapshot {<<: *flag, description: This load is the whole of what is covered. What the source said earlier ends.}

fact line:
  title: Precept fact
  description: One line of a file of facts. It speaks of a node or an edge, or says what a source has told in full.
  if: {required: [edge]}
  then: {$ref: edge line}
  else: {if: {required: [covers]}, then: {$ref: covers line}, else: {$ref: node line}}

node line:
  type: object
  additionalProperties: false
  required: [node, source]
  properties:
    <<: &line
      source: {<<: *name, description: Who asserts it. The source must feed what the line speaks of.}
      ref: {type: [string, number, "null"], description: "The source's own reference, which traces show."}
      decision: {type: [string, "null"], pattern: '^([1-9]\d*-[0-9a-f]{8}$|\D)', description: "The id of the ALLOW whose action it shows, such as 41-9f3c2ab1. In a case, the name of an earlier request."}
      as_of: {anyOf: [*time, {type: "null"}], description: "When the source knew it. The later word wins. Default: the time of the load."}
      sequence: {type: [integer, string, "null"], minimum: 0, pattern: '^\d{1,40}$', description: "Orders its source's lines with the same as_of. The highest wins."}
      valid_from: {anyOf: [*start, {type: "null"}], description: "When it starts to hold, or always. Default: its as_of."}
      valid_to: {anyOf: [*time, {type: "null"}], description: The first moment at which it no longer holds.}
      retract: {<<: *flag, description: "It withdraws what the source said, over this interval."}
      correction: *correction
      export: {<<: *flag, description: "With no as_of, it is from an export of unknown age. A map writes it."}
    node: {type: string, pattern: '^\w+/.', description: "The node, as Type/id."}
    props: &values {type: [object, "null"], description: 'Values by property. Money is "120.00 EUR", and null says that an optional one has none.'}

edge line:
  type: object
  additionalProperties: false
  required: [edge, from, source]
  properties:
    <<: *line
    edge: *edge-name
    from: {<<: *text, description: "The near end, as Type/id. The type may be left out where only one is possible."}
    to: {type: [string, number, "null"], description: The far end. null says that an optional "one" edge has none.}
    key: {type: [string, number, "null"], description: Tells parallel edges apart.}
    moves: *moves
    props: *values

covers line:
  type: object
  additionalProperties: false
  required: [covers, source]
  properties:
    <<: *line
    covers: {<<: *texts, description: 'The types, properties or edges, or "*", of which the source has told all it knows. Only then is an absence known.'}
    of: {type: string, description: Narrows it to one node's fields.}
    snapshot: *snapshot

cases file:
  title: Precept cases
  description: Requests with the verdicts that they should get.
  if: {type: array}
  then: {items: {$ref: case}}
  else: {$ref: case}

case:
  type: object
  additionalProperties: false
  required: [name, action, expect]
  not: {required: [args, args_json]}
  properties:
    <<: &request
      <<: &asked
        action: {<<: *text, description: The action's name.}
        args: {type: object, description: "The arguments. The schema, not YAML, decides what each scalar is."}
        args_json: {<<: *text, description: "In place of args: raw text, sent as it is."}
        agent: {<<: *text, description: "The agent's name, for rules that count by it. Default: admin."}
        task: {<<: *text, description: The agent's task.}
        at: {<<: *time, description: "The time of the decision: a timestamp, or a date for midnight UTC. Default: the real time."}
      principal: {<<: *text, description: Whom the agent acts for.}
      expect: {enum: [allow, deny, review, ALLOW, DENY, REVIEW], description: The verdict that it should get.}
      reasons: {<<: *texts, description: "Each must be among the answer's reasons: a policy#rule, a policy, or a code. Give some with every deny."}
      obligations: {type: [object, array], description: All the obligations that its ALLOW must have.}
      with_approval: {<<: *flag, description: Offer the approval of the latest earlier REVIEW.}
      approvers: &people {type: [string, array, object], description: "Exactly who must approve: a group, a list with an item for each person, or groups with numbers."}
      review: {enum: [open, approved, rejected, needs-facts], description: Where the review stands after its answers.}
      asks: {<<: *text, description: The exact text that its principal is asked to confirm.}
    name: {<<: *text, description: Unique in its file.}
    facts: &facts {description: Facts for this case only. One with no date holds always., if: {type: array}, then: {items: {$ref: fact line}}, else: {$ref: fact line}}
    pack_facts: {<<: *flag, description: "With false, the case sees none of the pack's own facts."}
    after: {description: "What comes first, in order: requests, given decisions, outcomes and facts.", if: {type: array}, then: {items: {$ref: earlier}}, else: {$ref: earlier}}

earlier: {if: {required: [given]}, then: {$ref: given decision}, else: {if: {required: [outcome_of]}, then: {$ref: late outcome}, else: {$ref: earlier request}}}

earlier request:
  type: object
  additionalProperties: false
  if: {required: [facts]}
  then: {propertyNames: {enum: [facts, arrived, as_of]}}
  properties:
    <<: *request
    name: &label {<<: *text, description: "What outcome_of, or a fact's decision, calls it."}
    outcome: &outcomes {description: What became of its ALLOW., if: {type: array}, then: {items: {$ref: status or outcome}}, else: {$ref: status or outcome}}
    approved_by: {<<: *people, description: The groups from which a reviewer approves it. anyone stands for any reviewer.}
    rejected_by: {<<: *people, description: The groups from which a reviewer rejects it.}
    confirmed: {<<: *flag, description: Its principal says yes.}
    declined: {<<: *flag, description: Its principal says no.}
    facts: *facts
    arrived: {<<: *time, description: "With facts: the time of their load, which is the as_of of those that give none. Default: the real time."}
    as_of: {<<: *time, description: "With facts: the date that their source gives them. They then supersede the undated facts before them."}

given decision:
  type: object
  additionalProperties: false
  required: [given, action, at, about]
  properties:
    <<: *asked
    given: {enum: [allow, deny, review], description: "Its verdict, which is taken as it is and not judged again."}
    about: {<<: *texts, description: "The nodes that it counts for, as Type/id, beside its agent and its task."}
    name: *label
    changes: {type: array, items: {type: object}, description: "What it changes, as values, such as {node: Order/1, add: {refunded: 5.00 EUR}}. Default: what its action's changes give."}
    outcome: *outcomes

status or outcome: {if: {type: object}, then: {$ref: outcome}, else: &status {enum: [succeeded, failed, undone], description: What became of the action.}}

outcome:
  type: object
  additionalProperties: false
  required: [status]
  properties: &reported
    status: *status
    record: {<<: *text, description: "The id of what it produced, without a type."}
    cost: {type: string, description: "Money, such as 0.0042 USD."}
    at: {<<: *time, description: "When it happened. Default: the time of what came before."}

late outcome:
  type: object
  additionalProperties: false
  required: [outcome_of, status]
  properties:
    <<: *reported
    outcome_of: {<<: *text, description: The name of the earlier ALLOW that it is about.}

sources file:
  title: Precept sources
  description: How each of the schema's sources is read live, or signs its events.
  type: object
  propertyNames: *name
  additionalProperties:
    type: object
    additionalProperties: false
    properties:
      postgres: {type: string, description: "Its URL. ${NAME} takes a value from the environment."}
      mysql: {type: string, description: "Its URL. ${NAME} takes a value from the environment."}
      http: {type: string, description: The URL under which its reads' paths lie.}
      headers: {type: object, additionalProperties: *text, description: "For http: the headers of every call."}
      max_age: {type: string, description: "For how long a read may serve further decisions. The default, 0s, reads for each one."}
      timeout: {type: string, description: "For all of one decision's reading. The default is 2s."}
      connections: {type: [integer, string], description: "How many connections, or calls, it may have at once. The default is 8."}
      read:
        description: Its reads, each named for a type, a list such as Order.refunds, or an indexed property.
        type: object
        additionalProperties: {$ref: live read}
      events:
        description: How it signs the events that it posts.
        type: object
        additionalProperties: false
        required: [signature, secret]
        properties: {signature: {enum: [stripe, shopify, standard]}, secret: {type: string}}

live read:
  type: object
  additionalProperties: false
  required: [map]
  properties:
    map: {<<: *name, description: The pack's map that turns its rows into facts.}
    query: {type: string, description: "For a database: one SELECT, with the key as its one parameter."}
    get: {type: string, description: "For http: a path under the URL, with {id} for the key."}
    absent_on: {<<: *texts, description: "For http: the statuses that mean no rows, such as 404."}
    rows: {type: string, description: "For http: the path to the answer's list."}
    next_page:
      description: "For http: how to ask for the next page, or none."
      anyOf:
        - const: none
        - type: object
          additionalProperties: false
          required: [param]
          properties: {param: {type: string}, from: {type: string}, count: {enum: [pages, rows]}}
