definitions: call
let:
  reads: args.?reads.orValue([])
  writes: args.?writes.orValue([])
  addresses: args.?addresses.orValue([])
  unknown: args.?unknown.orValue([])
  written: writes.map(p, p.names).flatten()
  touched: reads.map(p, p.names).flatten() + written
  # Only the log can show this: the caller's own task has started a sandbox, which has not ended.
  # Another agent may have a task of the same name.
  confined: >
    has(args.risks)
    && prior(task, "sandbox.start").count(d, d.agent == agent.id) > completed(task, "sandbox.start").count(d, d.agent == agent.id)
  confined_shell: action.name == "code.shell" && confined
---
# Outside a sandbox, what the hook cannot see through is never allowed by itself.
policy: agent.calls
version: 2
valid_from: always
permits: [code.shell, code.read, code.write, code.fetch, code.tool]
use: [call]
let:
  untrusted: >
    unknown.filter(c, !(lookup("Program", c.program).hasValue()
      && lookup("Program", c.program).value().trusted.exists(t, (c.text + " ").startsWith(t + " "))))
  risks: args.?risks.orValue([])
  sends: risks.filter(r, r.kind == "sends").map(r, r.text)
  destroys: risks.filter(r, r.kind == "destroys").map(r, r.text)
  unclear: risks.filter(r, r.kind == "unclear").map(r, r.text)
rules:
  - id: known-tool
    when: action.name == "code.tool"
    require: lookup("Tool", args.tool).hasValue()
    because: Precept does not know what ${args.tool} does.
    remedy: Use another tool, or ask the user to list this one.
  - id: known-programs
    when: '!confined_shell'
    require: untrusted.size() == 0
    else: review
    because: Precept cannot tell what `${untrusted.map(c, c.text).join("` or `")}` does.
  - id: seen-through
    when: '!confined_shell'
    require: args.?unseen.orValue([]).size() == 0
    else: review
    because: 'Precept cannot see through this: ${args.unseen.join("; ")}.'
    remedy: Plain commands with their paths written out need no approval.
  - id: sandbox  # the host's own, which has no say over Precept's
    when: '!confined_shell'
    require: '!args.?unsandboxed.orValue(false)'
    else: review
    because: The command would run outside the sandbox.
  - id: confined
    when: has(args.risks)
    require: confined
    because: This call says that it is made in a sandbox, but its task has none running.
    remedy: Start the agent with precept run.
  - id: sends
    require: sends.size() == 0
    else: review
    because: '`${sends[0]}` sends something from this machine, or changes something elsewhere.'
  - id: destroys
    require: destroys.size() == 0
    else: review
    because: '`${destroys[0]}` can destroy uncommitted work or history.'
  - id: unclear
    require: unclear.size() == 0
    else: review
    because: Precept cannot tell ${unclear[0]}.
    remedy: Write out the program, and the files that it changes.
