- name: Precept's address under another name, although that is listed
  facts:
    - {node: Host/localhost, props: {ports: [3000, 7450]}, source: operator}
  action: code.shell
  args:
    tool: Bash
    addresses: [{host: localhost, port: 7450}]
    digest: d
    setting: &setting {session: s1, dir: /app, project: /app, server: {host: 127.0.0.1, port: 7450}, secrets: [/opt/hook], setup: [/app/.claude/settings.json, /app/bin/guard]}
  expect: deny
  reasons: [agent.control#address]

- name: Another port of that name
  facts:
    - {node: Host/localhost, props: {ports: [3000, 7450]}, source: operator}
  action: code.shell
  args: {tool: Bash, addresses: [{host: localhost, port: 3000}], digest: d, setting: *setting}
  expect: allow

- name: Its command, behind a trusted one
  facts:
    - {node: Program/nice, props: {trusted: [nice]}, source: operator}
  action: code.shell
  args: {tool: Bash, unknown: [{program: nice, text: nice precept resume tenant}], digest: d, setting: *setting}
  expect: deny
  reasons: [agent.control#cli]

- name: Its variables
  action: code.shell
  args: {tool: Bash, variables: [PRECEPT_TOKEN], digest: d, setting: *setting}
  expect: deny
  reasons: [agent.control#tokens]

- name: The hook's token
  action: code.read
  args: {tool: Read, reads: [{real: /opt/hook/token, names: [/opt/hook/token]}], digest: d, setting: *setting}
  expect: deny
  reasons: [agent.control#data]

- name: A search of the folder above it
  action: code.shell
  args: {tool: Bash, reads: [{real: /opt, names: [/opt], deep: true}], digest: d, setting: *setting}
  expect: deny
  reasons: [agent.control#data]

- name: The server's data
  action: code.shell
  args: {tool: Bash, writes: [{real: /app/precept-data, names: [/app/precept-data], deep: true}], digest: d, setting: *setting}
  expect: deny
  reasons: [agent.control#data]

- name: Settings that could turn the hook off
  action: code.write
  args: {tool: Write, writes: [{real: /app/.claude/settings.local.json, names: [/app/.claude/settings.local.json]}], digest: d, setting: *setting}
  expect: deny
  reasons: [agent.control#settings]

- name: Reading them
  action: code.read
  args: {tool: Read, reads: [{real: /app/.claude/settings.json, names: [/app/.claude/settings.json]}], digest: d, setting: *setting}
  expect: allow

- name: Removing the folder with the hook's binary
  action: code.shell
  args: {tool: Bash, writes: [{real: /app/bin, names: [/app/bin], deep: true}], digest: d, setting: *setting}
  expect: deny
  reasons: [agent.control#settings]
