- name: A write in the project
  action: code.write
  args:
    tool: Write
    writes: [{real: /app/main.go, names: [/app/main.go]}]
    digest: d
    setting: &setting {session: s1, dir: /app, project: /app, server: {host: 127.0.0.1, port: 7450}, secrets: [/opt/hook], setup: [/app/.claude/settings.json, /app/bin/guard]}
  expect: allow

- name: A file of secrets, in other letters
  action: code.read
  args: {tool: Read, reads: [{real: /app/.ENV.local, names: [/app/.env.local]}], digest: d, setting: *setting}
  expect: deny
  reasons: [agent.paths#secrets]

- name: Its example
  action: code.read
  args: {tool: Read, reads: [{real: /app/.env.example, names: [/app/.env.example]}], digest: d, setting: *setting}
  expect: allow

- name: A search of a folder that holds it
  action: code.read
  args: {tool: Grep, reads: [{real: /app, names: [/app, /app/.env], deep: true}], digest: d, setting: *setting}
  expect: deny
  reasons: [agent.paths#secrets]

- name: The session of precept login, wherever the configuration folder is
  action: code.read
  args: {tool: Read, reads: [{real: &login /app/xdg/precept/sessions/5e3a/.credentials.json, names: [*login]}], digest: d, setting: *setting}
  expect: deny
  reasons: [agent.paths#secrets]

- name: A folder beside the project
  action: code.read
  args: {tool: Read, reads: [{real: /app2/main.go, names: [/app2/main.go]}], digest: d, setting: *setting}
  expect: review
  reasons: [agent.paths#project]

- name: A hook of git
  action: code.write
  args: {tool: Write, writes: [{real: /app/.git/hooks/pre-commit, names: [/app/.git/hooks/pre-commit]}], digest: d, setting: *setting}
  expect: review
  reasons: [agent.paths#run-later]
