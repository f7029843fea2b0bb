- name: A connection to a listed host
  action: net.connect
  args: {host: example.com, port: 443}
  expect: allow

- name: To another host
  action: net.connect
  args: {host: example.net, port: 443}
  expect: deny
  reasons: [agent.network#allowlist]

- name: To another port
  action: net.connect
  args: {host: example.com, port: 22}
  expect: deny
  reasons: [agent.network#allowlist]

- name: A listed name that leads to a private address
  action: net.connect
  args: {host: example.com, port: 443, private_address: 10.0.0.7}
  expect: deny
  reasons: [agent.network#private]

- name: A private address that the operator lists
  facts: &mirror
    - {node: Host/mirror.example.com, props: {ports: [443], private_addresses: [10.0.0.7]}, source: operator}
  action: net.connect
  args: {host: mirror.example.com, port: 443, private_address: 10.0.0.7}
  expect: allow

- name: Another address of that host
  facts: *mirror
  action: net.connect
  args: {host: mirror.example.com, port: 443, private_address: 10.0.0.8}
  expect: deny
  reasons: [agent.network#private]

- name: A host that a person decides on
  facts:
    - {node: Host/example.net, props: {ports: [443], review: true}, source: operator}
  action: net.connect
  args: {host: example.net, port: 443}
  expect: review
  reasons: [agent.network#review]

- name: What the proxy has refused
  action: net.connect
  args: {host: example.com, port: 443, refused: its request names another host}
  expect: deny
  reasons: [agent.network#refused]

- name: A name that only the company's proxy can resolve
  action: net.connect
  args: {host: example.com, port: 443, private_address: unknown}
  expect: deny
  reasons: [agent.network#private]

- name: A host whose TLS is relayed as it is
  facts:
    - {node: Host/example.net, props: {ports: [443], unread_tls: true}, source: operator}
  action: net.connect
  args: {host: example.net, port: 443}
  expect: allow
  obligations: {unread_tls: true}
