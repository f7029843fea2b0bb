definitions: call
let:
  reads: args.?reads.orValue([])
  writes: args.?writes.orValue([])
  addresses: args.?addresses.orValue([])
  unknown: args.?unknown.orValue([])
  written: writes.map(p, p.names).flatten()
  touched: reads.map(p, p.names).flatten() + written
---
# What the hook cannot see through is never allowed by itself.
policy: agent.calls
version: 1
valid_from: always
permits: [code.shell, code.read, code.write, code.fetch, code.tool]
use: [call]
let:
  untrusted: >
    unknown.filter(c, !(lookup("Program", c.program).hasValue()
      && lookup("Program", c.program).value().trusted.exists(t, (c.text + " ").startsWith(t + " "))))
rules:
  - id: known-tool
    when: action.name == "code.tool"
    require: lookup("Tool", args.tool).hasValue()
    because: Precept does not know what ${args.tool} does.
    remedy: Use another tool, or ask the user to list this one.
  - id: known-programs
    require: untrusted.size() == 0
    else: review
    because: Precept cannot tell what `${untrusted.map(c, c.text).join("` or `")}` does.
  - id: seen-through
    require: args.?unseen.orValue([]).size() == 0
    else: review
    because: 'Precept cannot see through this: ${args.unseen.join("; ")}.'
    remedy: Plain commands with their paths written out need no approval.
  - id: sandbox
    require: '!args.?unsandboxed.orValue(false)'
    else: review
    because: The command would run outside the sandbox.
