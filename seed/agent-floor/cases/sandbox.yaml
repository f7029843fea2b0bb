- name: The home folder as a project
  action: sandbox.start
  args: {command: make, program: make, project: /home/dev, home: /home/dev, disposable: false}
  expect: deny
  reasons: [agent.sandbox#home]

- name: The root
  action: sandbox.start
  args: {command: make, program: make, project: /, home: /home/dev, disposable: false}
  expect: deny
  reasons: [agent.sandbox#home]

- name: A folder above the home folder
  action: sandbox.start
  args: {command: make, program: make, project: /home, home: /home/dev, disposable: false}
  expect: deny
  reasons: [agent.sandbox#home]

- name: A folder of the system
  action: sandbox.start
  args: {command: make, program: make, project: /etc/nginx, home: /home/dev, disposable: false}
  expect: deny
  reasons: [agent.sandbox#system]

- name: The system's programs
  action: sandbox.start
  args: {command: make, program: make, project: /usr/local/bin, home: /home/dev, disposable: false}
  expect: deny
  reasons: [agent.sandbox#system]

- name: A path that is not resolved
  action: sandbox.start
  args: {command: make, program: make, project: /srv/app/../.., home: /home/dev, disposable: false}
  expect: deny
  reasons: [agent.sandbox#system]

- name: The user's settings
  action: sandbox.start
  args: {command: make, program: make, project: /home/dev/.config, home: /home/dev, disposable: false}
  expect: deny
  reasons: [agent.sandbox#settings]

- name: The user's programs
  action: sandbox.start
  args: {command: make, program: make, project: /home/dev/.local/bin, home: /home/dev, disposable: false}
  expect: deny
  reasons: [agent.sandbox#settings]

- name: A folder of keys
  action: sandbox.start
  args: {command: make, program: make, project: /home/dev/.ssh/old, home: /home/dev, disposable: false}
  expect: deny
  reasons: [agent.sandbox#settings]
