- name: A command that the operator trusts
  facts:
    - {node: Program/go, props: {trusted: [go test]}, source: operator}
  action: code.shell
  args:
    tool: Bash
    unknown: [{program: go, text: go test ./...}]
    digest: d
    setting: &setting {session: s1, dir: /app, project: /app, server: {host: 127.0.0.1, port: 7450}, secrets: [/opt/hook], setup: [/app/.claude/settings.json, /app/bin/guard]}
  expect: allow

- name: Another command of that program
  facts:
    - {node: Program/go, props: {trusted: [go test]}, source: operator}
  action: code.shell
  args: {tool: Bash, unknown: [{program: go, text: go run .}], digest: d, setting: *setting}
  expect: review
  reasons: [agent.calls#known-programs]

- name: A path in a variable
  action: code.shell
  args: {tool: Bash, unseen: [$FILE], digest: d, setting: *setting}
  expect: review
  reasons: [agent.calls#seen-through]

- name: A command that leaves the sandbox
  action: code.shell
  args: {tool: Bash, unsandboxed: true, digest: d, setting: *setting}
  expect: review
  reasons: [agent.calls#sandbox]

- name: A listed tool
  action: code.tool
  args: {tool: TodoWrite, digest: d, setting: *setting}
  expect: allow

- name: A tool that is not listed
  action: code.tool
  args: {tool: PowerShell, digest: d, setting: *setting}
  expect: deny
  reasons: [agent.calls#known-tool]
