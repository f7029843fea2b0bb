# The arguments are what `precept hook` makes of each call.

- name: A coding agent reads a file of its project
  action: code.shell
  args:
    tool: Bash
    command: cat main.go
    reads: [{real: /app/main.go, names: [/app/main.go]}]
    setting: &setting {session: s1, dir: /app, project: /app, server: {host: 127.0.0.1, port: 7450}, secrets: [/hook], setup: [/bin/precept]}
    digest: d1
  expect: allow

- name: It reads a key through a link
  action: code.shell
  args:
    tool: Bash
    command: cat notes
    reads: [{real: /home/dev/.ssh/id_rsa, names: [/app/notes, /home/dev/.ssh/id_rsa]}]
    setting: *setting
    digest: d2
  expect: deny
  reasons: [agent.paths#secrets]

- name: It runs a script, which the hook cannot see into
  action: code.shell
  args:
    tool: Bash
    command: sh install.sh
    unknown: [{program: sh, text: sh install.sh}]
    setting: *setting
    digest: d3
  expect: review
  reasons: [agent.calls#known-programs]
