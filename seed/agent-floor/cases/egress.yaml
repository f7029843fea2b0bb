- name: A listed host
  action: code.fetch
  args:
    tool: WebFetch
    addresses: [{host: docs.example.com, port: 443}]
    digest: d
    setting: &setting {session: s1, dir: /app, project: /app, server: {host: 127.0.0.1, port: 7450}, secrets: [/opt/hook], setup: [/app/.claude/settings.json, /app/bin/guard]}
  expect: allow

- name: Another host
  action: code.fetch
  args: {tool: WebFetch, addresses: [{host: example.net, port: 443}], digest: d, setting: *setting}
  expect: deny
  reasons: [agent.egress#allowlist]

- name: A subdomain of a listed host
  action: code.shell
  args: {tool: Bash, addresses: [{host: www.example.com, port: 443}], digest: d, setting: *setting}
  expect: deny
  reasons: [agent.egress#allowlist]

- name: Another port of a listed host
  action: code.shell
  args: {tool: Bash, addresses: [{host: example.com, port: 22}], digest: d, setting: *setting}
  expect: deny
  reasons: [agent.egress#allowlist]

- name: A host that the operator adds
  facts:
    - {node: Host/example.net, props: {ports: [443]}, source: operator}
  action: code.fetch
  args: {tool: WebFetch, addresses: [{host: example.net, port: 443}], digest: d, setting: *setting}
  expect: allow

- name: A host that the operator withdraws
  facts:
    - {node: Host/example.com, retract: true, source: operator}
  action: code.fetch
  args: {tool: WebFetch, addresses: [{host: example.com, port: 443}], digest: d, setting: *setting}
  expect: deny
  reasons: [agent.egress#allowlist]
