- name: A build in a sandbox
  task: t1
  after:
    - &start {action: sandbox.start, args: &run {command: claude, program: claude, project: /app, home: /home/dev, disposable: false}}
  action: code.shell
  args: &build
    tool: Bash
    unknown: [{program: make, text: make -j …}]
    unseen: [$(nproc)]
    reads: [{real: /proc/cpuinfo, names: [/proc/cpuinfo]}]
    writes: [{real: /tmp/log, names: [/tmp/log]}]
    addresses: [{host: localhost, port: 3000}]
    risks: []
    digest: d
    setting: &setting {session: s1, dir: /app, project: /app, server: {host: 127.0.0.1, port: 7450}, secrets: [], setup: []}
  expect: allow

- name: A task that only claims to have a sandbox
  task: t1
  action: code.shell
  args: *build
  expect: deny
  reasons: [agent.calls#confined]

- name: The sandbox is another task's
  task: t2
  after: [{task: t1, action: sandbox.start, args: *run}]
  action: code.shell
  args: *build
  expect: deny
  reasons: [agent.calls#confined]

- name: The sandbox is another agent's, whose task has the same name
  task: t1
  after: [{agent: other, action: sandbox.start, args: *run}]
  action: code.shell
  args: *build
  expect: deny
  reasons: [agent.calls#confined]

- name: The sandbox has ended
  task: t1
  after: [{action: sandbox.start, args: *run, outcome: succeeded}]
  action: code.shell
  args: *build
  expect: deny
  reasons: [agent.calls#confined]

- name: The sandbox was refused
  task: t1
  after: [{action: sandbox.start, args: {command: claude, program: claude, project: /, home: /home/dev, disposable: false}, expect: deny}]
  action: code.shell
  args: *build
  expect: deny
  reasons: [agent.calls#confined]

- name: A hook that has not looked for risks
  task: t1
  after: [*start]
  action: code.shell
  args: {tool: Bash, unknown: [{program: git, text: git push}], digest: d, setting: *setting}
  expect: review
  reasons: [agent.calls#known-programs]

- name: A push from a sandbox
  task: t1
  after: [*start]
  action: code.shell
  args: {tool: Bash, risks: [{kind: sends, text: git push}], digest: d, setting: *setting}
  expect: review
  reasons: [agent.calls#sends]

- name: A hard reset in a sandbox
  task: t1
  after: [*start]
  action: code.shell
  args: {tool: Bash, risks: [{kind: destroys, text: git reset --hard}], digest: d, setting: *setting}
  expect: review
  reasons: [agent.calls#destroys]

- name: A program that only running the command would tell
  task: t1
  after: [*start]
  action: code.shell
  args: {tool: Bash, risks: [{kind: unclear, text: which program runs}], digest: d, setting: *setting}
  expect: review
  reasons: [agent.calls#unclear]
