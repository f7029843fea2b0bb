- name: The tenth time
  after:
    - &again
      args: &call
        tool: Bash
        command: "true"
        digest: d
        setting: {session: s1, dir: /app, project: /app, server: {host: 127.0.0.1, port: 7450}, secrets: [], setup: []}
      at: 2026-06-01T09:00:00Z
    - *again
    - *again
    - *again
    - *again
    - *again
    - *again
    - *again
    - *again
  action: code.shell
  args: *call
  at: 2026-06-01T09:01:00Z
  expect: allow

- name: The eleventh
  after: &ten [*again, *again, *again, *again, *again, *again, *again, *again, *again, *again]
  action: code.shell
  args: *call
  at: 2026-06-01T09:01:00Z
  expect: deny
  reasons: [agent.loops#repeats]

- name: The eleventh, after a pause
  after: *ten
  action: code.shell
  args: *call
  at: 2026-06-01T09:06:00Z
  expect: allow

- name: After 120 calls in a minute
  after: [&given {given: deny, action: code.tool, args: *call, at: "2026-06-01T09:00:00Z", about: []},
    *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given,
    *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given,
    *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given,
    *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given,
    *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given,
    *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given,
    *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given, *given]
  action: code.shell
  args: *call
  at: 2026-06-01T09:00:30Z
  expect: deny
  reasons: [agent.loops#rate]

- name: A connection is no repeat
  after: [&c {given: deny, action: net.connect, args: &host {host: example.com, port: 443}, at: "2026-06-01T09:00:00Z", about: []},
    *c, *c, *c, *c, *c, *c, *c, *c, *c]
  action: net.connect
  args: *host
  at: 2026-06-01T09:00:30Z
  expect: allow

- name: After 120 connections in a minute, a call is allowed, and another connection is not
  after: [*c,
    *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c,
    *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c,
    *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c,
    *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c,
    {action: code.shell, args: *call}]
  action: net.connect
  args: *host
  at: 2026-06-01T09:00:30Z
  expect: deny
  reasons: [agent.loops#connections]
