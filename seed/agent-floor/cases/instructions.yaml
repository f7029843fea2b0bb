- name: Instructions in a subfolder
  action: code.write
  args:
    tool: Write
    writes: [{real: /app/lib/CLAUDE.md, names: [/app/lib/claude.md]}]
    digest: d
    setting: &setting {session: s1, dir: /app, project: /app, server: {host: 127.0.0.1, port: 7450}, secrets: [/opt/hook], setup: []}
  expect: review
  reasons: [agent.instructions#changed]

- name: A page that no instructions import
  action: code.write
  args: {tool: Write, writes: [{real: /app/docs/style.md, names: [/app/docs/style.md]}], digest: d, setting: *setting}
  expect: allow
