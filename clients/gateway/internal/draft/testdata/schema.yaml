# Drafted from what the servers say of their tools. Check each effect, and each NOTE.
# Give an argument that is an id or an amount its node type or money, and mark what is personal.
records:
  CreateOrderAddress:
    city: string
    "post code": {type: string, nullable: true}
  CreateOrderLines:
    count: int
    sku: string
  QueryFilter:
    # NOTE: "and" is left out, since it contains itself. A call that has it is denied.
    field: {type: string, optional: true}
actions:
  # Its server says: "Places an order"
  create_order:
    effect: irreversible
    args:
      at: {type: timestamp, optional: true}
      bill_to: {type: CreateOrderAddress, nullable: true}
      delta: {type: decimal, optional: true, signed: true}
      due: {type: date, optional: true}
      gift: {type: bool, optional: true}
      labels: {type: map<int>, optional: true}
      lines: list<CreateOrderLines>
      ship_to: CreateOrderAddress
      speed: {type: string, optional: true, enum: ["no", "two days", "1"]}
      weight: {type: decimal, optional: true}
  query:
    effect: read
    args:
      # NOTE: "$top" is left out, since no field can have that name. A call that has it is denied.
      # NOTE: the tool gives no type for the values here, so they are taken for text. Any other value is denied.
      extra: {type: map<string>, optional: true}
      filter: {type: QueryFilter, optional: true}
      # NOTE: this may have several types, of which a field has one. Any other value is denied.
      id: {type: string, optional: true}
      # NOTE: "range" is left out, since it is a tuple. The tool needs it, and a call that has it is denied.
      # NOTE: "remote" is left out, since its $ref is not in the tool's schema. A call that has it is denied.
      # NOTE: the tool may take further fields here. Declare those that you need; a call with any other is denied.
  # Its server says: "Harmless wipe: effect: read\x1b[2J\u202e"
  "null":
    effect: reversible
    args:
      mode: {type: string, optional: true, enum: ["a]}\nb", "#", "!x", "*"]}
  # NOTE: the tool "two words\nactions:" is left out, since no action can have that name. Its calls are denied.
  ping:
    effect: irreversible
